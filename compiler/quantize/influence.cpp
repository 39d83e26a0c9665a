#include "compiler/quantize/influence.h"
#include "compiler/passes/weighted_sums.h"

#include <cmath>
#include <map>

namespace lifc {

void add_squared_drives(const Weights<float>& weights, std::span<const double> peaks,
                        std::vector<double>& squares) {
  std::vector<double> energy(source_count(weights));
  for (std::size_t j = 0; j < energy.size(); ++j) energy[j] = peaks[j] * peaks[j];
  const auto sums = weighted_sums(weights, energy, [](double w) { return w * w; });
  for (std::size_t i = 0; i < squares.size(); ++i) squares[i] += sums[i];
}

std::vector<double> input_influence(const Network& network, const std::vector<double>& peaks) {
  std::map<std::size_t, std::vector<double>> squares;
  for (const FloatProjection& projection : network.projections) {
    if (!is_input(projection.source)) continue;
    const std::size_t size = network.populations[projection.target].size;
    add_squared_drives(projection.weights,
                       std::span(peaks).subspan(first_column(network, projection.source)),
                       squares.try_emplace(projection.target, size).first->second);
  }
  std::vector<double> influence(peaks.size());
  for (const FloatProjection& projection : network.projections) {
    if (!is_input(projection.source)) continue;
    double* own = &influence[first_column(network, projection.source)];
    const std::vector<double>& whole = squares[projection.target];
    for (std::size_t i = 0; i < whole.size(); ++i) {
      if (whole[i] == 0) continue;
      const double share = 1 / whole[i];
      for_each_synapse(projection.weights, i,
                       [&](std::size_t j, double w) { own[j] += w * w * share; });
    }
  }
  for (double& value : influence) value = std::sqrt(value);
  return influence;
}

}  // namespace lifc
