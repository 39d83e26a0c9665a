#include <algorithm>

#include "compiler/passes/passes.h"

namespace lifc {

void prune(Network& network, std::size_t steps) {
  std::erase_if(network.projections, [&](const FloatProjection& projection) {
    return projection.delay_steps >= steps ||
           std::ranges::all_of(stored_values(projection.weights), [](float w) { return w == 0; });
  });
  for (FloatPopulation& population : network.populations) {
    std::erase_if(population.biases, [&](const auto& bias) { return bias.first_step >= steps; });
  }
}

}  // namespace lifc
