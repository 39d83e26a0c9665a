#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/engine/kernels.h"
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

/// How to add up spikes' weights in 16-bit lanes, without the power of two that they share.
struct NarrowSums {
  WeightScale scale;
  /// Takes a narrow sum to its part of the term.
  int shift = 0;
  /// A lane holds the weights of this many sources.
  std::size_t safe_sources = 0;
};

/// Returns nothing unless the messages are spikes, and a term can be put together from sums of at
/// least `least_sources` sources each. That takes a single sum, or a shift that drops no bits.
std::optional<NarrowSums> narrow_sums(const Connection& connection, std::size_t least_sources);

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

/// A convolution's input as [row][column][depth], with its padding written out as zeros, and
/// without what no output reads.
struct PaddedImage {
  PaddedImage(const ConvGeometry& geometry, std::size_t values_per_position);

  std::size_t size() const { return rows * columns * depth; }
  /// Returns whether the padding leaves the image's size comparable to those of the populations.
  bool compact() const { return compact_; }
  /// Returns where an input position starts.
  std::size_t offset(std::size_t row, std::size_t column) const {
    return origin_ + (row * columns + column) * depth;
  }

  std::size_t rows;
  std::size_t columns;
  std::size_t depth;
  /// How many of the input's rows and columns are in the image.
  std::size_t input_rows;
  std::size_t input_columns;

 private:
  std::size_t origin_;
  bool compact_;
};

/// Returns where each output position's first tap lies in the image, padded to a multiple of
/// `multiple` with zeros.
std::vector<std::uint32_t> window_corners(const ConvGeometry& geometry, const PaddedImage& image,
                                          std::size_t multiple);

}  // namespace lifc::engine
