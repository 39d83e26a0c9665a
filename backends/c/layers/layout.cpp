#include "backends/c/layers/layout.h"

#include <algorithm>

namespace lifc::c {
namespace {

/// A LifcReach holds offsets in 16 bits.
constexpr std::size_t most_offset = 65535;

}  // namespace

ChannelRange channels_of(const ConvGeometry& geometry, const Share& share) {
  const std::size_t area = geometry.rows.output * geometry.columns.output;
  const std::size_t first = share.first / area;
  return {first, (share.first + share.neurons - 1) / area + 1 - first};
}

std::size_t scatter_row_weights(const ConvAxis& columns, std::size_t stride) {
  const std::size_t taps = (columns.kernel + columns.stride - 1) / columns.stride;
  return std::min(columns.stride, columns.kernel) * rounded_up(taps * stride, 4);
}

std::optional<Layout> Layout::channels_last(const Share& share,
                                            std::span<const Projection* const> projections,
                                            bool even_stride) {
  Layout layout(share);
  for (const Projection* projection : projections) {
    if (std::holds_alternative<SparseWeights<std::int16_t>>(projection->weights)) continue;
    const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection->weights);
    if (conv == nullptr) return std::nullopt;
    const ConvGeometry& g = conv->geometry;
    const std::size_t area = g.rows.output * g.columns.output;
    if (g.groups > 1 || (g.columns.dilation > 1 && g.columns.kernel > 1) ||
        (layout.width_ > 0 && (layout.width_ != g.columns.output || layout.area_ != area)))
      return std::nullopt;
    layout.width_ = g.columns.output;
    layout.area_ = area;
    layout.channels_ = channels_of(g, share);
    layout.stride_ = rounded_up(layout.channels_.count, even_stride ? 2 : 1);
    if (g.rows.kernel * scatter_row_weights(g.columns, layout.stride_) > most_offset)
      return std::nullopt;
  }
  if (!layout.has_channels_last()) return std::nullopt;
  layout.rows_ = layout.area_ / layout.width_;
  if (layout.channels_.count == 1) {
    layout.first_row_ = share.first % layout.area_ / layout.width_;
    layout.rows_ =
        (share.first + share.neurons - 1) % layout.area_ / layout.width_ + 1 - layout.first_row_;
  }
  return 2 * layout.slots() <= most_offset ? std::optional(layout) : std::nullopt;
}

std::size_t Layout::slots() const {
  return rounded_up(has_channels_last() ? rows_ * pitch() + margin() : share_.neurons, 16);
}

std::size_t Layout::slot_of(std::size_t i) const {
  if (!has_channels_last()) return i;
  const std::size_t neuron = share_.first + i;
  return margin() + (neuron % area_ / width_ - first_row_) * pitch() + neuron % width_ * stride_ +
         neuron / area_ - channels_.first;
}

std::vector<LifcSegment> Layout::segments() const {
  if (!has_channels_last()) return {{.rows = 1, .width = word(share_.neurons)}};
  std::vector<LifcSegment> segments;
  for (std::size_t i = 0; i < share_.neurons;) {
    const std::size_t place = (share_.first + i) % area_;
    const std::size_t left = std::min(area_ - place, share_.neurons - i);
    const std::size_t width = margin() == 0 ? left : std::min(width_ - place % width_, left);
    const std::size_t rows = width == width_ ? left / width : 1;
    segments.push_back({.first = word(i),
                        .rows = word(rows),
                        .width = word(width),
                        .slot = word(slot_of(i)),
                        .gap = word(margin())});
    i += rows * width;
  }
  return segments;
}

}  // namespace lifc::c
