#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "backends/target/target.h"
#include "runtime/program/weights.h"

namespace lifc {

/// The integers that a projection's weights may take: multiples of `step` from `min` to `max`.
struct WeightGrid {
  int bits = 8;
  int step = 1;
  int min = 0;
  int max = 0;
  /// If not 0, the weights are wider than the target's, and a second projection holds their lowest
  /// bits.
  int low_bits = 0;

  int largest() const { return std::max(-min, max); }

  std::int16_t nearest(double value) const {
    return static_cast<std::int16_t>(std::clamp<double>(step * std::rint(value / step), min, max));
  }
};

/// Returns whether the weights are sparse with at most `most` synapses per target.
template <class T>
bool has_fan_in(const Weights<T>& weights, std::uint32_t most) {
  const auto* sparse = std::get_if<SparseWeights<T>>(&weights);
  return sparse != nullptr &&
         std::ranges::adjacent_find(sparse->row_starts, [&](auto first, auto next) {
           return next - first > most;
         }) == sparse->row_starts.end();
}

/// Returns whether the weights only pass on values or their differences. Such a weight often stands
/// for a threshold or a decay, and no other can make up for its error.
template <class T>
bool is_wiring(const Weights<T>& weights) {
  return has_fan_in(weights, 2);
}

/// Returns the most bits that weights can have. Where the target's are a narrow magnitude, that
/// takes two projections.
inline int widest_weights(const WeightFormat& format) {
  return format.magnitude_bits ? 2 * format.max_bits - 1 : format.max_bits;
}

/// Returns the grid for weights of `bits` bits, which are the target's or `widest_weights`.
/// Wiring gets at least all the target's bits.
inline WeightGrid weight_grid(const WeightFormat& format, int bits, const Weights<float>& weights) {
  if (bits > format.max_bits) {
    const int low_bits = format.max_bits - 1;
    const int largest = 2 * ((1 << low_bits) - 1) << low_bits;
    return {format.max_bits, 2, -largest, largest, low_bits};
  }
  if (is_wiring(weights)) bits = format.max_bits;
  const int signed_steps = (1 << (bits - 1)) - 1;
  if (!format.magnitude_bits) return {bits, 1, -signed_steps, signed_steps};
  const int step = 1 << (*format.magnitude_bits - bits);
  const int largest = step * ((1 << bits) - 1);
  const auto& values = stored_values(weights);
  if (std::ranges::all_of(values, [](float w) { return w >= 0; })) return {bits, step, 0, largest};
  if (std::ranges::all_of(values, [](float w) { return w <= 0; })) return {bits, step, -largest, 0};
  return {bits, 2 * step, -2 * step * signed_steps, 2 * step * signed_steps};
}

}  // namespace lifc
