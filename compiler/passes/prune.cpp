#include <algorithm>
#include <map>
#include <set>

#include "compiler/passes/algebra.h"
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
  // A delay for each synapse arrives as a matrix for each delay, which holds mostly zeros.
  std::map<std::pair<std::size_t, std::size_t>, std::set<std::size_t>> delays;
  for (const FloatProjection& projection : network.projections)
    delays[{projection.source, projection.target}].insert(projection.delay_steps);
  for (FloatProjection& projection : network.projections) {
    if (delays[{projection.source, projection.target}].size() > 2 &&
        !is_convolution(projection.weights))
      projection.weights = sparse_if_smaller(std::move(projection.weights));
  }
  return late > 0;
}

}  // namespace lifc
