#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "models/simulate/lanes.h"
#include "runtime/program/weights.h"

// A projection's weights, arranged for the kernels in synapses.cpp.

namespace lifc::simulate {

/// Dense weights in tiles of targets, whose sums fit the registers and whose weights the cache.
struct DenseTiles {
  static constexpr std::size_t tile_targets = 64;

  std::size_t sources = 0;
  std::size_t padded_targets = 0;
  /// [tile][source][target in the tile]. The last tile may be narrower.
  Floats values;
};

/// Sparse weights with a row per source.
struct SparseRows {
  SparseWeights<float> by_source;
};

/// Weights from each source to the target of the same index.
struct OneToOne {
  Parameter weights;
};

/// A convolution in which each message adds stretches of its kernels to sums that are ordered by
/// row, column, channel.
struct ConvScatter {
  /// Along one axis, the offsets of weights and of the sums that they go to.
  struct Reach {
    std::size_t weights = 0;
    std::size_t sums = 0;
    /// For columns, how many values lie next to each other in both.
    std::size_t length = 0;
  };

  ConvGeometry geometry;
  /// [in_channels][rows][columns, reversed][out_channels / groups].
  Floats values;
  /// By input row, and by input column.
  std::vector<std::vector<Reach>> rows;
  std::vector<std::vector<Reach>> columns;
};

/// A convolution with too few channels in a group to fill a vector, such as pooling. Each target
/// lists its sources.
struct ConvGather {
  std::size_t padded_targets = 0;
  std::size_t taps = 0;
  /// Both are [block of `float_lanes` targets][tap][target]. A tap in the padding has weight zero.
  engine::Lanes<std::int32_t> sources;
  Floats values;
};

/// The windows of a maximum. A tap in the padding repeats the window's first source.
struct MaxWindows {
  ConvGather taps;
};

using Layout = std::variant<DenseTiles, SparseRows, OneToOne, ConvScatter, ConvGather, MaxWindows>;

Layout arrange(const Weights<float>& weights);

/// Requires the weights of a projection that takes the maximum.
Layout windows_of(const Weights<float>& weights);

}  // namespace lifc::simulate
