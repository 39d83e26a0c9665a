#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "backends/c/layers/bytes.h"
#include "runtime/program/program.h"

namespace lifc::c {

/// Consecutive neurons of one population.
struct Share {
  std::size_t population = 0;
  std::size_t first = 0;
  std::size_t neurons = 0;
};

/// The output channels of a convolution in which they lie.
struct ChannelRange {
  std::size_t first = 0;
  std::size_t count = 0;
};
ChannelRange channels_of(const ConvGeometry& geometry, const Share& share);

/// Where each of a share's neurons has its sum.
class Layout {
 public:
  /// In the neurons' own order.
  explicit Layout(const Share& share) : share_(share) {}

  /// Returns one with the channels last, if all the projections can use it. Narrow sums need an
  /// even stride.
  static std::optional<Layout> channels_last(const Share& share,
                                             std::span<const Projection* const> projections,
                                             bool even_stride);

  const Share& share() const { return share_; }
  bool has_channels_last() const { return width_ > 0; }
  std::size_t slots() const;
  std::size_t stride() const { return stride_; }
  /// `i` counts from the share's first neuron.
  std::size_t slot_of(std::size_t i) const;
  /// Covers the neurons in order. No segment spans two channels.
  std::vector<LifcSegment> segments() const;

  // Of a layout with the channels last.
  ChannelRange channels() const { return channels_; }
  /// The rows of the output that it holds.
  std::size_t first_row() const { return first_row_; }
  std::size_t rows() const { return rows_; }
  /// Spare slots before each row, and after the last, into which runs of four may reach.
  std::size_t margin() const { return stride_ % 4 == 0 ? 0 : 4; }
  std::size_t pitch() const { return width_ * stride_ + margin(); }

 private:
  Share share_;
  ChannelRange channels_;
  std::size_t stride_ = 1;
  std::size_t width_ = 0;
  std::size_t area_ = 0;
  std::size_t first_row_ = 0;
  std::size_t rows_ = 0;
};

/// Returns the weights in one row of a kernel of the scatter forms: for each remainder of a column
/// by the stride, its taps from the last to the first with the channels last, in whole fours.
std::size_t scatter_row_weights(const ConvAxis& columns, std::size_t stride);

}  // namespace lifc::c
