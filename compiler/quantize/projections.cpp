#include "compiler/quantize/projections.h"

#include <algorithm>
#include <cmath>

namespace lifc {
namespace {

/// Returns weights of the same form with value(target, source, weight) in place of each. A kernel's
/// weight is shown with the first neurons of the channels that it joins.
template <class To, class From, class Value>
Weights<To> map_weights(const Weights<From>& weights, Value value) {
  std::vector<To> values;
  values.reserve(stored_values(weights).size());
  if (const auto* conv = std::get_if<ConvWeights<From>>(&weights)) {
    const ConvGeometry& g = conv->geometry;
    for (std::size_t k = 0; k < conv->values.size(); ++k) {
      const std::size_t out = k / g.kernel_size();
      const std::size_t in = out / (g.out_channels / g.groups) * (g.in_channels / g.groups) +
                             k % g.kernel_size() / (g.rows.kernel * g.columns.kernel);
      values.push_back(value(out * g.rows.output * g.columns.output,
                             in * g.rows.input * g.columns.input, conv->values[k]));
    }
    return ConvWeights<To>{g, std::move(values)};
  }
  for (std::size_t i = 0; i < target_count(weights); ++i) {
    for_each_synapse(weights, i, [&](std::size_t j, From w) { values.push_back(value(i, j, w)); });
  }
  if (const auto* sparse = std::get_if<SparseWeights<From>>(&weights)) {
    return SparseWeights<To>{sparse->targets, sparse->sources, sparse->row_starts, sparse->columns,
                             std::move(values)};
  }
  return DenseWeights<To>{target_count(weights), source_count(weights), std::move(values)};
}

/// Returns the least shift at which the weights fit their grid and their sums cannot wrap.
int least_shift(const Weights<double>& exact, const WeightGrid& grid, const WeightFormat& format,
                const std::vector<double>& message_limits) {
  double needed = 0x1p-40;
  for (std::size_t i = 0; i < target_count(exact); ++i) {
    double reach = 0;
    for_each_synapse(exact, i, [&](std::size_t j, double weight) {
      needed = std::max(needed, std::abs(weight) / (grid.largest() + 0.49));
      reach += std::abs(weight) * message_limits[j];
    });
    needed = std::max(needed, std::min(reach / sum_limit, 1.0));
  }
  return std::clamp(static_cast<int>(std::ceil(std::log2(needed))), format.min_shift,
                    format.max_shift);
}

Projection round_to_grid(const FloatProjection& projection, const Weights<double>& exact,
                         const WeightGrid& grid, int shift) {
  const double gain = std::exp2(-shift);
  Weights<std::int16_t> weights = map_weights<std::int16_t>(
      exact, [&](auto, auto, double w) { return grid.nearest(w * gain); });
  if (std::holds_alternative<SparseWeights<std::int16_t>>(weights)) weights = to_sparse(weights);
  return {projection.name, projection.source, projection.target, projection.delay_steps,
          shift,           grid.bits,         std::move(weights)};
}

/// A neuron's feedback stands for its threshold, so it must be as exact as that. Where the grid is
/// too coarse, a second projection carries the remainder.
std::vector<Projection> round_feedback(const FloatProjection& projection,
                                       const Weights<double>& exact, const WeightGrid& grid,
                                       int shift) {
  const auto whole = map_weights<double>(exact, [](auto, auto, double w) { return std::rint(w); });
  const double step = std::ldexp(grid.step, shift);
  const auto fits = [&](double w) {
    return std::abs(std::remainder(w, step)) <= std::abs(w) / 8192;
  };
  if (shift == 0 || step > grid.largest() || std::ranges::all_of(stored_values(whole), fits)) {
    return {round_to_grid(projection, whole, grid, shift)};
  }
  const auto rest =
      map_weights<double>(whole, [&](auto, auto, double w) { return std::fmod(w, step); });
  const auto coarse =
      map_weights<double>(whole, [&](auto, auto, double w) { return w - std::fmod(w, step); });
  return {round_to_grid(projection, coarse, grid, shift), round_to_grid(projection, rest, grid, 0)};
}

}  // namespace

RoundedProjection round_projection(const QuantizeContext& context, const Scales& scales,
                                   std::size_t index) {
  const FloatProjection& projection = context.network.projections[index];
  const WeightGrid& grid = context.grids[index];
  const std::size_t source = projection.source;
  const std::vector<double>& target_scale = scales.populations[projection.target].scale;
  std::vector<double> levels(source_count(projection.weights));
  std::vector<double> limits(levels.size());
  std::vector<double> means(levels.size());
  std::vector<double> zeros(levels.size());
  for (std::size_t j = 0; j < levels.size(); ++j) {
    levels[j] = scales.message_scale(context, source, j);
    limits[j] = levels[j] * context.message_limit(source, j);
    means[j] = levels[j] * context.profile.of(source).mean[j];
    if (source != from_input) zeros[j] = scales.populations[source].zero[j];
  }
  const auto exact = map_weights<double>(
      projection.weights,
      [&](std::size_t i, std::size_t j, double w) { return w * target_scale[i] / levels[j]; });

  RoundedProjection result{.correction = std::vector<double>(target_scale.size())};
  const int shift = scales.shifts[index]
                        ? *scales.shifts[index]
                        : least_shift(exact, grid, context.target.formats.weights, limits);
  if (source == projection.target && !context.graded[source] && is_diagonal(exact)) {
    result.parts = round_feedback(projection, exact, grid, std::max(shift, 0));
    return result;
  }
  const Projection& rounded =
      result.parts.emplace_back(round_to_grid(projection, exact, grid, shift));
  const double unit = std::exp2(shift);
  for (std::size_t i = 0; i < target_scale.size(); ++i) {
    double correction = 0;
    bool floors = false;
    for_each_synapse(exact, i, [&](std::size_t j, double w) { correction += w * means[j]; });
    for_each_synapse(rounded.weights, i, [&](std::size_t j, double w) {
      correction -= w * unit * (means[j] + zeros[j]);
      floors = floors || std::floor(w * unit) != w * unit;
    });
    // A negative shift rounds down, by half a unit on average.
    result.correction[i] = correction + (floors ? (1 - unit) / 2 : 0);
  }
  return result;
}

}  // namespace lifc
