#include "compiler/quantize/demand.h"
#include "compiler/passes/map_weights.h"
#include "compiler/passes/weighted_sums.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace lifc {
namespace {

/// With more bits than this, clipping gains nothing.
constexpr int most_clipped_bits = 6;

struct Synapse {
  double magnitude = 0;
  /// Of its source's messages.
  double variance = 0;
};

/// Returns the magnitude at which to clip weights that get `steps` steps up to it. Clipping a few
/// large ones makes the steps finer for all the others.
double best_peak(const std::vector<Synapse>& synapses, double largest, double steps) {
  double best = largest;
  double least_error = -1;
  for (int percent = 100; percent >= 25; percent -= 5) {
    const double peak = largest * percent / 100;
    const double step = peak / steps;
    double error = 0;
    for (const auto& [magnitude, variance] : synapses) {
      const double miss = magnitude - std::min(step * std::floor(magnitude / step + 0.5), peak);
      // Error feedback can make up for rounding, but hardly for a weight that is out of reach.
      error += variance * miss * miss * (magnitude > peak + step / 2 ? 4 : 1);
    }
    if (least_error >= 0 && error >= least_error) continue;
    least_error = error;
    best = peak;
  }
  return best;
}

double peak_of(const std::vector<Synapse>& synapses, const WeightGrid& grid, bool clips) {
  if (synapses.empty()) return 0;
  const double largest = std::ranges::max(synapses, {}, &Synapse::magnitude).magnitude;
  if (!clips || grid.bits > most_clipped_bits || largest == 0) return largest;
  return best_peak(synapses, largest, 1.0 * grid.largest() / grid.step);
}

/// Weights count per level of their source.
std::vector<double> peaks_of(const QuantizeContext& context, const FloatProjection& projection,
                             const WeightGrid& grid) {
  const Weights<float>& weights = projection.weights;
  const Activity& source = context.profile.of(projection.source);
  const bool clips = context.fits_weights;
  std::vector<double> levels(source.mean.size());
  for (std::size_t j = 0; j < levels.size(); ++j)
    levels[j] = context.levels_of(projection.source, j);
  std::vector<double> peaks(target_count(weights));
  std::vector<Synapse> synapses;
  if (const auto* conv = std::get_if<ConvWeights<float>>(&weights)) {
    const ConvGeometry& g = conv->geometry;
    const std::size_t positions = g.rows.output * g.columns.output;
    for (std::size_t channel = 0; channel < g.out_channels; ++channel) {
      synapses.clear();
      for (std::size_t k = channel * g.kernel_size(); k < (channel + 1) * g.kernel_size(); ++k)
        synapses.push_back({std::abs(conv->values[k]) / levels[first_source(g, k)], 1});
      std::fill_n(&peaks[channel * positions], positions, peak_of(synapses, grid, clips));
    }
    return peaks;
  }
  for (std::size_t i = 0; i < peaks.size(); ++i) {
    synapses.clear();
    for_each_synapse(weights, i, [&](std::size_t j, double weight) {
      const double variance = source.mean_square[j] - source.mean[j] * source.mean[j];
      synapses.push_back({std::abs(weight) / levels[j], variance * levels[j] * levels[j] + 1e-12});
    });
    peaks[i] = peak_of(synapses, grid, clips);
  }
  return peaks;
}

}  // namespace

Demand demand_of(const QuantizeContext& context, std::size_t index) {
  const FloatProjection& projection = context.network.projections[index];
  const WeightFormat& format = context.target.formats.weights;
  const Activity& source = context.profile.of(projection.source);
  const bool fixed = context.has_fixed_shift(projection);
  const int whole_shift = -std::countr_zero(static_cast<unsigned>(context.grids[index].step));
  const std::vector<double> zeros(target_count(projection.weights));
  Demand demand{context.grids[index],
                fixed                    ? 0
                : context.whole_products ? whole_shift
                                         : format.min_shift,
                fixed ? 0 : format.max_shift - context.grids[index].low_bits,
                zeros,
                zeros,
                zeros};
  if (!context.is_graded(projection.source))
    demand.peak = peaks_of(context, projection, demand.grid);
  std::vector<double> limits(source.mean.size());
  std::vector<double> energy(limits.size());
  for (std::size_t j = 0; j < limits.size(); ++j) {
    const double levels = context.levels_of(projection.source, j);
    limits[j] = static_cast<float>(context.message_limit(projection.source, j));
    energy[j] = static_cast<float>(source.mean_square[j] * levels * levels);
  }
  demand.reach = weighted_sums(projection.weights, limits, [](double w) { return std::abs(w); });
  demand.energy =
      weighted_sums(projection.weights, energy, [](double w) { return w != 0 ? 1.0 : 0.0; });
  return demand;
}

}  // namespace lifc
