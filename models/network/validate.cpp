#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/network/network.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/program/checks.h"

namespace lifc {
namespace {

void require(bool holds, const std::string& label, std::string_view fault) {
  if (holds) return;
  throw Error(fmt::format("invalid network: {}: {}", label, fault),
              "check the sizes and values of the model's parameters");
}

bool all_finite(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

void check_population(const FloatPopulation& population) {
  const std::string label = "population " + quote(population.name);
  const auto check = [&](const std::vector<float>& values, std::string_view field) {
    require(values.size() == population.size && all_finite(values), label,
            fmt::format("its {} is not one finite value per neuron", field));
  };
  const auto check_decay = [&](const std::vector<float>& values) {
    check(values, "decay");
    const auto [least, most] = std::ranges::minmax(values);
    require(least >= 0 && most <= 1, label, "a decay is outside 0 to 1");
  };
  require(population.size > 0, label, "it is empty");
  std::size_t earliest = 0;
  for (const auto& bias : population.biases) {
    check(bias.values, "bias");
    require(bias.first_step >= earliest, label, "its biases are out of order");
    earliest = bias.first_step + 1;
  }
  check(population.gain, "gain");
  if (population.has_current()) check_decay(population.current_decay);
  check_decay(population.voltage_decay);
  check(population.voltage_bias, "leak");
  check(population.initial_voltage, "initial potential");
  if (const auto& firing = population.firing) {
    check(firing->threshold, "threshold");
    check(firing->reset_value, "reset value");
    require(firing->message == Message::spike || std::ranges::min(firing->threshold) > 0, label,
            "several spikes per step need positive thresholds");
  }
}

void check_projection(const Network& network, const FloatProjection& projection) {
  const std::string label = "projection " + quote(projection.name);
  const std::size_t count = network.populations.size();
  const bool reads_input = projection.source == from_input;
  require(projection.target < count && (reads_input || projection.source < count), label,
          "it joins a missing population");
  require(projection.delay_steps <= limits::steps, label, "its delay is above the limit");
  require(projection.delay_steps > 0 || reads_input || projection.source < projection.target, label,
          "without delay it must lead to a later population");
  const std::string fault = weights_fault(
      projection.weights, network.populations[projection.target].size,
      reads_input ? network.input_size() : network.populations[projection.source].size);
  require(fault.empty(), label, fault);
  require(all_finite(stored_values(projection.weights)), label, "a weight is not finite");
}

}  // namespace

void validate(const Network& network) {
  require(limits::product(network.input_shape, limits::neurons).value_or(0) > 0, "the input",
          "it is empty or above the size limit");
  std::vector<std::size_t> sizes;
  for (const FloatPopulation& population : network.populations) {
    check_population(population);
    sizes.push_back(population.size);
  }
  for (const auto& projection : network.projections) check_projection(network, projection);
  for (const Tap& tap : network.taps) {
    const std::string fault = tap_fault(tap, sizes);
    require(fault.empty(), "node " + quote(tap.name), fault);
  }
  require(network.output.tap < network.taps.size(), "the output", "it is missing");
}

}  // namespace lifc
