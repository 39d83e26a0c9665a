#include "runtime/engine/weight_layout.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

namespace lifc::engine {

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
  const int shared_bits = std::countr_zero(used_bits);
  return {shared_bits, min >> shared_bits, max >> shared_bits};
}

std::int64_t largest_fan_in(const Weights<std::int16_t>& weights) {
  const std::vector<std::int16_t>& values = stored_values(weights);
  const auto* sparse = std::get_if<SparseWeights<std::int16_t>>(&weights);
  const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&weights);
  const std::size_t rows = conv != nullptr ? conv->geometry.out_channels : target_count(weights);
  const auto row_start = [&](std::size_t row) -> std::size_t {
    return sparse != nullptr ? sparse->row_starts[row] : row * (values.size() / rows);
  };
  std::int64_t largest = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    std::int64_t sum = 0;
    const std::size_t end = row_start(row + 1);
    for (std::size_t k = row_start(row); k < end; ++k) sum += std::abs(values[k]);
    largest = std::max(largest, sum);
  }
  return largest;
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

}  // namespace lifc::engine
