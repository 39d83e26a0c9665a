#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/engine/lanes.h"
#include "runtime/program/weights.h"

// The parts of preparing weights that are the same on every SIMD target.

namespace lifc::engine {

/// Returns whether whole rows in vectors beat visiting the synapses one by one.
bool is_mostly_dense(const Weights<std::int16_t>& weights);

/// Returns the weights as [source / bundle][padded target][source % bundle].
Lanes<std::int16_t> rows_by_source(const Weights<std::int16_t>& weights, std::size_t bundle = 1);

/// Every weight is a value from `min` to `max`, times 2^shared_bits.
struct WeightScale {
  int shared_bits = 0;
  int min = 0;
  int max = 0;
};

WeightScale weight_scale(const Weights<std::int16_t>& weights);

/// Returns a bound on the sum of the magnitudes of one target's weights.
std::int64_t largest_fan_in(const Weights<std::int16_t>& weights);

/// One axis of a convolution, seen from its inputs.
struct AxisReach {
  /// An input reaches outputs first_output + n * output_step through the taps in slots
  /// first_slot + n, for n below `count`.
  struct Input {
    std::uint32_t first_output = 0;
    std::uint32_t first_slot = 0;
    std::uint32_t count = 0;
  };

  explicit AxisReach(const ConvAxis& axis);

  std::size_t output_step;
  /// The taps are reordered so that those of one input are neighbours.
  std::vector<std::uint32_t> slot_of_tap;
  std::vector<Input> inputs;
};

}  // namespace lifc::engine
