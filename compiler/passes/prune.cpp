#include <algorithm>

#include "compiler/passes/passes.h"

namespace lifc {

bool prune(Network& network, std::size_t steps) {
  std::erase_if(network.projections, [&](const FloatProjection& projection) {
    return std::ranges::all_of(stored_values(projection.weights), [](float w) { return w == 0; });
  });
  std::size_t late = std::erase_if(network.projections, [&](const FloatProjection& projection) {
    return projection.delay_steps >= steps;
  });
  for (FloatPopulation& population : network.populations)
    late += std::erase_if(population.biases,
                          [&](const auto& bias) { return bias.first_step >= steps; });
  return late > 0;
}

}  // namespace lifc
