#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/spinnaker2/sdk/lowering.h"
#include "runtime/base/text.h"

namespace lifc::spinnaker2::sdk {
namespace {

using Values = std::vector<double>;

/// The most spike sources that share one drive. More would allow a finer unit, and take memory.
constexpr double max_drive_sources = 8;
/// For neurons that must not fire.
constexpr double unreachable_threshold = 0x1p100;

double largest_magnitude(const Values& values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

Values decays(const Stage& stage) {
  Values values;
  for (const std::int32_t keep : stage.keep) values.push_back(std::ldexp(keep, -stage.decay_bits));
  return values;
}

/// Every input passes through the current. To move the potential by x in one step only, send x,
/// and then what this returns, which cancels the current that is left.
Values cancelling(const Stage& current, Values values) {
  const Values decay = decays(current);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= -decay[i];
  return values;
}

/// Turns the voltage bias and the initial potential into drives, so that neither acts before the
/// population's start.
void add_voltage_drives(const Program& program, std::size_t p, SdkPopulation& lowered) {
  const Population& population = program.populations[p];
  const auto add = [&](std::size_t first_step, const Values& values, bool lasting) {
    if (first_step >= program.most_steps() || largest_magnitude(values) == 0) return;
    if (!lasting) {
      lowered.drives.push_back({first_step, 1, values});
      return;
    }
    Values& sum = lasting_drive(lowered, program, p, first_step).values;
    std::ranges::transform(sum, values, sum.begin(), std::plus());
  };
  const Values bias(population.voltage_bias.begin(), population.voltage_bias.end());
  Values carried = decays(population.voltage);
  for (std::size_t i = 0; i < population.size; ++i) {
    const std::int32_t initial = population.voltage.initial[i];
    carried[i] *= initial;
    const auto& firing = population.firing;
    if (!firing || firing->reset != Reset::subtract_delayed) continue;
    const std::int32_t threshold = firing->threshold[i];
    if (firing->comparison == Comparison::gt ? initial > threshold : initial >= threshold) {
      carried[i] -= threshold;
    }
  }
  add(0, bias, true);
  add(0, carried, false);
  if (!population.current) return;
  add(1, cancelling(*population.current, bias), true);
  add(1, cancelling(*population.current, carried), false);
}

/// The stock neuron subtracts at once, so its next step lacks decay * threshold. A synapse onto
/// itself gives that back, and takes the whole threshold if the rule does.
void lower_firing(const Population& population, const Firing& firing, SdkPopulation& lowered,
                  std::vector<std::string>& notes) {
  const std::string name = quote(population.name);
  if (std::ranges::min(firing.threshold) < (firing.comparison == Comparison::gt ? 0 : 1)) {
    throw Obstacle(
        fmt::format("{} fires at rest, so a stock neuron would fire before its start", name));
  }
  if (firing.reset == Reset::subtract_no_delay) {
    notes.push_back(
        fmt::format("{} gets the reset 'subtract', which differs where a potential stays above "
                    "the threshold after its reset",
                    name));
  }
  lowered.subtracts = firing.reset != Reset::zero;
  lowered.records_early_reset =
      firing.reset == Reset::subtract_delayed || firing.reset == Reset::none;
  if (!lowered.records_early_reset) return;
  Values weights = decays(population.voltage);
  for (std::size_t i = 0; i < population.size; ++i) {
    weights[i] = (weights[i] - (firing.reset == Reset::none ? 0 : 1)) * firing.threshold[i];
  }
  if (largest_magnitude(weights) == 0) return;
  lowered.feedback.push_back({1, weights});
  if (population.current) lowered.feedback.push_back({2, cancelling(*population.current, weights)});
  notes.push_back(fmt::format("{} gets its reset {} from a synapse of each neuron onto itself",
                              name, quote(name_of(firing.reset))));
}

/// Returns a bound on a drive over all samples.
double largest_drive(const Program& program, const Drive& drive) {
  Values bounds = drive.values;
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    bounds[i] = std::abs(bounds[i]);
    for (const std::size_t k : drive.inputs) {
      const Projection& projection = program.projections[k];
      const Range levels = message_range(program, projection.source);
      const RealRange sum =
          sum_range<double>(projection.weights, i, [&](std::size_t) { return levels; });
      bounds[i] += std::ceil(std::ldexp(sum.magnitude(), projection.shift));
    }
  }
  return largest_magnitude(bounds);
}

/// Chooses the finest unit in which all weights fit. A power of two changes no rounding in float.
void choose_unit(const Program& program, SdkPopulation& lowered, std::vector<std::string>& notes) {
  double largest = 0;
  int& exponent = lowered.unit_exponent;
  for (const std::size_t k : lowered.projections) {
    largest = std::max(largest, largest_weight(program, program.projections[k]));
    exponent = std::min(exponent, program.projections[k].shift);
  }
  for (const Feedback& feedback : lowered.feedback) {
    largest = std::max(largest, largest_magnitude(feedback.weights));
  }
  Values bounds;
  for (const Drive& drive : lowered.drives) {
    bounds.push_back(drive.parameter.empty() ? largest_drive(program, drive) : 0);
    largest = std::max(largest, bounds.back() / max_drive_sources);
  }
  while (largest > std::ldexp(max_weight, exponent)) ++exponent;
  for (std::size_t d = 0; d < bounds.size(); ++d) {
    lowered.drives[d].sources =
        static_cast<std::size_t>(std::ceil(bounds[d] / std::ldexp(max_weight, exponent)));
  }
  for (const std::size_t k : lowered.projections) {
    const Projection& projection = program.projections[k];
    if (projection.shift >= exponent) continue;
    notes.push_back(fmt::format(
        "the weights of {} lose their lowest {} to fit the SDK's 20", quote(projection.name),
        counted(static_cast<std::size_t>(exponent - projection.shift), "bit")));
  }
}

void set_parameters(const Population& population, SdkPopulation& lowered) {
  auto& parameters = lowered.parameters;
  parameters["alpha_decay"] = decays(population.voltage);
  if (population.current) {
    parameters["exc_decay"] = parameters["inh_decay"] = decays(*population.current);
    parameters["t_refract"] = Values(population.size);
  }
  parameters["i_offset"] = parameters["v_init"] = Values(population.size);
  Values& thresholds = parameters["threshold"] = Values(population.size, unreachable_threshold);
  Values& resets = parameters["v_reset"] = Values(population.size);
  if (!population.firing) return;
  const Firing& firing = *population.firing;
  for (std::size_t i = 0; i < population.size; ++i) {
    auto threshold = static_cast<float>(std::ldexp(firing.threshold[i], -lowered.unit_exponent));
    // The chip fires on >=.
    if (firing.comparison == Comparison::gt) {
      threshold = std::max(std::nextafter(threshold, std::numeric_limits<float>::max()),
                           std::numeric_limits<float>::min());
    }
    thresholds[i] = threshold;
    resets[i] = static_cast<float>(std::ldexp(firing.reset_value[i], -lowered.unit_exponent));
  }
}

}  // namespace

void lower_to_stock(const Program& program, std::size_t population, SdkPopulation& lowered,
                    std::vector<std::string>& notes) {
  const Population& neurons = program.populations[population];
  lowered.model = neurons.current ? "lif_curr_exp_32bit" : "lif_32bit";
  add_voltage_drives(program, population, lowered);
  if (neurons.firing) lower_firing(neurons, *neurons.firing, lowered, notes);
  for (Drive& drive : lowered.drives) {
    if (lowered.start_tick + drive.first_step == 0) drive.parameter = "i_offset";
  }
  choose_unit(program, lowered, notes);
  set_parameters(neurons, lowered);
}

}  // namespace lifc::spinnaker2::sdk
