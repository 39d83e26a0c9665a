#include <algorithm>
#include <cmath>

#include "models/network/network.h"
#include "runtime/program/checks.h"

namespace lifc {
namespace {

Checker part(const std::string& label) {
  return {"invalid network: " + label + ": ",
          "check the sizes and values of the model's parameters"};
}

bool all_finite(const std::vector<float>& values) {
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); });
}

}  // namespace

void validate(const Network& network) {
  check_structure(network, part);
  for (const FloatPopulation& population : network.populations) {
    const Checker own = part("population " + quote(population.name));
    for_each_per_neuron(population, [&](const std::vector<float>& values) {
      own.require(all_finite(values), "a parameter is not finite");
    });
    for (const FloatStage& stage :
         {population.current.value_or(population.voltage), population.voltage}) {
      const auto [least, most] = std::ranges::minmax(stage.keep);
      own.require(least >= 0 && most <= 1, "a decay is outside 0 to 1");
    }
  }
  for (const FloatProjection& projection : network.projections) {
    const Checker own = part("projection " + quote(projection.name));
    own.require(all_finite(stored_values(projection.weights)), "a weight is not finite");
    for (std::size_t i = 0; projection.takes_max && i < target_count(projection.weights); ++i) {
      bool reads = false;
      for_each_synapse(projection.weights, i, [&](auto, auto) { reads = true; });
      own.require(reads, "a window of its maximum lies wholly in the padding");
    }
  }
}

}  // namespace lifc
