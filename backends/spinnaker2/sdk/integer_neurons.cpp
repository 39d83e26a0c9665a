#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backends/c/layers/neurons.h"
#include "backends/spinnaker2/sdk/lowering.h"
#include "runtime/base/text.h"

// The parameters are those of scripts/custom_neuron/neuron_model_impl.h.

namespace lifc::spinnaker2::sdk {
namespace {

constexpr std::size_t bias_slots = 3;
/// The SDK hands a neuron its excitation and its inhibition as float32.
constexpr double max_exact_sum = 1 << 24;

/// Returns the most that synapses of one sign can bring a neuron in a step, in the SDK's units.
double largest_sum(const Program& program, std::size_t size, const SdkPopulation& lowered) {
  double input_reach = 0;
  for (const std::int64_t bit : bit_values(program)) {
    input_reach += static_cast<double>(std::abs(bit));
  }
  const RealRange bits{bit_values(program).back() < 0 ? -input_reach : 0, input_reach};
  double largest = 0;
  for (std::size_t i = 0; i < size; ++i) {
    RealRange sum;
    for (const std::size_t k : lowered.projections) {
      const Projection& projection = program.projections[k];
      const RealRange sent = (is_input(projection.source) ? bits : RealRange{0, 1}) *
                             std::exp2(projection.shift - lowered.unit_exponent);
      sum = sum_range(
          projection.weights, i, [&](std::size_t) { return sent; }, sum);
    }
    largest = std::max(largest, sum.magnitude());
  }
  return largest;
}

/// The neuron gets one sum of all projections and shifts that, which equals the sum of the shifted
/// projections as long as at most one of them rounds.
void choose_unit(const Program& program, const Population& population, SdkPopulation& lowered) {
  std::vector<int> shifts;
  double largest = 0;
  for (const std::size_t k : lowered.projections) {
    shifts.push_back(program.projections[k].shift);
    largest = std::max(largest, largest_weight(program, program.projections[k]));
  }
  if (shifts.empty()) return;
  lowered.unit_exponent = std::ranges::min(shifts);
  if (std::ranges::count_if(shifts, [](int shift) { return shift < 0; }) > 1) {
    throw Obstacle(fmt::format("{} rounds several sums apart, and the SDK gives a neuron only one",
                               quote(population.name)));
  }
  if (largest > std::ldexp(max_weight, lowered.unit_exponent) ||
      largest_sum(program, population.size, lowered) > max_exact_sum) {
    throw Obstacle(fmt::format(
        "{} needs more than the SDK's 20 bits for a weight, or than float32's 24 for a sum",
        quote(population.name)));
  }
}

}  // namespace

void lower_to_integer(const Program& program, std::size_t population, SdkPopulation& lowered) {
  const Population& neurons = program.populations[population];
  const auto& firing = neurons.firing;
  if (lowered.drives.size() > bias_slots) {
    throw Obstacle(fmt::format("{} has {} biases that start apart, and the custom neuron holds {}",
                               quote(neurons.name), lowered.drives.size(), bias_slots));
  }
  lowered.model = "lifc_integer";
  choose_unit(program, neurons, lowered);

  const auto each = [&](const std::string& name, const std::vector<std::int32_t>& values) {
    lowered.parameters[name].assign(values.begin(), values.end());
  };
  const auto all = [&](const std::string& name, auto value) {
    lowered.parameters[name].assign(neurons.size, static_cast<double>(value));
  };
  const auto bounds = [&](const std::string& name, const Bounds& range) {
    if (range != Bounds{range.min, range.max}) {
      throw Obstacle(fmt::format("{} overflows as Loihi does, and the custom neuron saturates",
                                 quote(neurons.name)));
    }
    all(name + "_min", range.min);
    all(name + "_max", range.max);
  };
  all("start_tick", lowered.start_tick);
  all("sum_shift", lowered.unit_exponent);
  for (std::size_t d = 0; d < lowered.drives.size(); ++d) {
    lowered.drives[d].parameter = fmt::format("bias{}", d);
    all(fmt::format("bias{}_step", d), lowered.drives[d].first_step);
  }
  bounds("drive", neurons.drive_bounds);
  if (neurons.current) {
    all("has_current", 1);
    each("current_keep", neurons.current->keep);
    bounds("current", neurons.current->bounds);
  }
  each("voltage_keep", neurons.voltage.keep);
  each("voltage_bias", neurons.voltage_bias);
  each("initial_voltage", neurons.voltage.initial);
  bounds("voltage", neurons.voltage.bounds);
  const LifcNeuronModel model = c::neuron_model(neurons);
  all("message", model.message);
  all("reset_rule", model.reset);
  all("fires_at_threshold", model.fires_at_threshold);
  if (!firing) return;
  each("firing_threshold", firing->threshold);
  each("reset_value", firing->reset_value);
}

}  // namespace lifc::spinnaker2::sdk
