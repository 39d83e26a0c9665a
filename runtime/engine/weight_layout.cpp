#include "runtime/engine/weight_layout.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>

namespace lifc::engine {
namespace {

/// Returns how many positions, padding included, the outputs span.
std::size_t extent(const ConvAxis& axis) {
  return (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
}

std::size_t inputs_within(const ConvAxis& axis) {
  return std::min(axis.input, extent(axis) - std::min(extent(axis), axis.padding));
}

}  // namespace

bool is_mostly_dense(const Weights<std::int16_t>& weights) {
  if (std::holds_alternative<ConvWeights<std::int16_t>>(weights)) return false;
  const std::vector<std::int16_t>& values = stored_values(weights);
  const std::size_t synapses =
      values.size() - static_cast<std::size_t>(std::ranges::count(values, 0));
  return synapses * 8 >= target_count(weights) * source_count(weights);
}

Lanes<std::int16_t> rows_by_source(const Weights<std::int16_t>& weights, std::size_t bundle) {
  const std::size_t targets = target_count(weights);
  const std::size_t width = padded(targets);
  Lanes<std::int16_t> rows(round_up(source_count(weights), bundle) * width);
  for (std::size_t target = 0; target < targets; ++target) {
    for_each_synapse(weights, target, [&](std::size_t source, std::int16_t weight) {
      rows[(source / bundle * width + target) * bundle + source % bundle] = weight;
    });
  }
  return rows;
}

WeightScale weight_scale(const Weights<std::int16_t>& weights) {
  std::int16_t min = 0;
  std::int16_t max = 0;
  std::uint16_t used_bits = 0;
  for (const std::int16_t weight : stored_values(weights)) {
    min = std::min(min, weight);
    max = std::max(max, weight);
    used_bits |= static_cast<std::uint16_t>(weight);
  }
  const int shared_bits = used_bits == 0 ? 0 : std::countr_zero(used_bits);
  return {shared_bits, min >> shared_bits, max >> shared_bits};
}

std::optional<NarrowSums> narrow_sums(const Connection& connection, std::size_t least_sources) {
  if (!is_binary(connection.range)) return std::nullopt;
  constexpr int largest = std::numeric_limits<std::int16_t>::max();
  const WeightScale scale = weight_scale(connection.weights);
  NarrowSums sums{scale, connection.shift + scale.shared_bits,
                  std::numeric_limits<std::uint32_t>::max()};
  if (sums.shift > 31) return std::nullopt;
  const std::int64_t fan_in = largest_fan_in(connection.weights);
  if (fan_in >> scale.shared_bits <= largest) return sums;
  sums.safe_sources = largest / std::max(-scale.min, scale.max);
  const bool linear = connection.shift >= 0 ||
                      (sums.shift >= 0 && fan_in <= std::numeric_limits<std::int32_t>::max());
  if (!linear || sums.safe_sources < least_sources) return std::nullopt;
  return sums;
}

AxisReach::AxisReach(const ConvAxis& axis)
    : output_step(axis.dilation / std::gcd(axis.stride, axis.dilation)),
      slot_of_tap(axis.kernel),
      inputs(axis.input) {
  // One position is read again when the output rises by output_step and the tap falls by tap_step.
  const std::size_t tap_step = axis.stride / std::gcd(axis.stride, axis.dilation);
  std::uint32_t slot = 0;
  for (std::size_t phase = 0; phase < std::min(tap_step, axis.kernel); ++phase) {
    for (std::size_t from_end = phase; from_end < axis.kernel; from_end += tap_step) {
      slot_of_tap[axis.kernel - 1 - from_end] = slot++;
    }
  }
  for (std::size_t output = 0; output < axis.output; ++output) {
    for (std::size_t tap = 0; tap < axis.kernel; ++tap) {
      const std::size_t position = axis.position(output, tap);
      if (position >= axis.input) continue;
      Input& input = inputs[position];
      if (input.count == 0) input = {static_cast<std::uint32_t>(output), slot_of_tap[tap]};
      ++input.count;
    }
  }
}

PaddedImage::PaddedImage(const ConvGeometry& geometry, std::size_t values_per_position)
    : rows(extent(geometry.rows)),
      columns(extent(geometry.columns)),
      depth(values_per_position),
      input_rows(inputs_within(geometry.rows)),
      input_columns(inputs_within(geometry.columns)),
      origin_((geometry.rows.padding * columns + geometry.columns.padding) * depth) {
  // In floating point, since a huge stride or dilation could wrap the product.
  const double size =
      static_cast<double>(rows) * static_cast<double>(columns) * static_cast<double>(depth);
  compact_ =
      size <= std::min(16.0 * static_cast<double>(geometry.sources() + geometry.targets()), 1e9);
}

std::vector<std::uint32_t> window_corners(const ConvGeometry& geometry, const PaddedImage& image,
                                          std::size_t multiple) {
  std::vector<std::uint32_t> corners;
  for (std::size_t row = 0; row < geometry.rows.output; ++row) {
    for (std::size_t column = 0; column < geometry.columns.output; ++column) {
      corners.push_back(static_cast<std::uint32_t>(
          (row * geometry.rows.stride * image.columns + column * geometry.columns.stride) *
          image.depth));
    }
  }
  corners.resize(round_up(corners.size(), multiple));
  return corners;
}

}  // namespace lifc::engine
