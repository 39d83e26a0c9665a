#include "backends/loihi2/chip/convolution.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::loihi2 {
namespace {

/// Lava holds kernel size, stride, padding, dilation and groups in signed bytes.
constexpr std::size_t largest_field = 127;

struct PaddedAxis {
  ConvAxis axis;
  /// Zero taps before the original ones. The rest follow them.
  std::size_t leading = 0;
};

std::optional<PaddedAxis> pad_axis(const ConvAxis& axis) {
  if (std::max(axis.stride, axis.dilation) > largest_field) return std::nullopt;
  for (std::size_t kernel = axis.kernel; kernel <= largest_field; ++kernel) {
    for (std::size_t leading = 0; leading <= kernel - axis.kernel; ++leading) {
      PaddedAxis padded{axis, leading};
      padded.axis.kernel = kernel;
      padded.axis.padding += leading * axis.dilation;
      const std::size_t length = axis.input + 2 * padded.axis.padding;
      const std::size_t extent = (kernel - 1) * axis.dilation + 1;
      if (padded.axis.padding <= largest_field && extent <= length &&
          (length - extent) / axis.stride + 1 == axis.output) {
        return padded;
      }
    }
  }
  return std::nullopt;
}

std::vector<std::int32_t> channels_last(std::size_t channels, std::size_t positions) {
  std::vector<std::int32_t> order(channels * positions);
  for (std::size_t k = 0; k < order.size(); ++k) {
    order[k] = static_cast<std::int32_t>(k % channels * positions + k / channels);
  }
  return order;
}

}  // namespace

std::string convolution_obstacle(const ConvGeometry& geometry) {
  if (geometry.groups > largest_field)
    return fmt::format("Lava's Conv has at most {} groups", largest_field);
  if (pad_axis(geometry.rows) && pad_axis(geometry.columns)) return {};
  return "Lava's Conv cannot state its kernel size, stride or padding";
}

ConvWeights<std::int16_t> lava_convolution(const ConvWeights<std::int16_t>& conv) {
  const ConvGeometry& from = conv.geometry;
  const PaddedAxis rows = pad_axis(from.rows).value();
  const PaddedAxis columns = pad_axis(from.columns).value();
  const ConvGeometry to{from.in_channels, from.out_channels, from.groups, rows.axis, columns.axis};
  ConvWeights<std::int16_t> result{to,
                                   std::vector<std::int16_t>(to.out_channels * to.kernel_size())};
  const std::size_t inputs = from.in_channels / from.groups;
  for (std::size_t k = 0; k < conv.values.size(); ++k) {
    const std::size_t out = k / from.kernel_size();
    const std::size_t in = k / (from.rows.kernel * from.columns.kernel) % inputs;
    const std::size_t i =
        to.rows.kernel - 1 - rows.leading - k / from.columns.kernel % from.rows.kernel;
    const std::size_t j = to.columns.kernel - 1 - columns.leading - k % from.columns.kernel;
    result.values[((out * to.rows.kernel + i) * to.columns.kernel + j) * inputs + in] =
        conv.values[k];
  }
  return result;
}

Layouts lava_layouts(const Program& program) {
  Layouts layouts;
  for (const Projection& projection : program.projections) {
    const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&projection.weights);
    if (conv == nullptr) continue;
    const auto claim = [&](std::size_t population, std::size_t channels, std::size_t size) {
      const auto order = channels_last(channels, size / channels);
      if (layouts.try_emplace(population, order).first->second == order) return;
      throw Error(
          fmt::format("projection {} sees its neurons in another shape than a second convolution",
                      quote(projection.name)),
          "give one of them a sparse form");
    };
    claim(projection.source, conv->geometry.in_channels, conv->geometry.sources());
    claim(projection.target, conv->geometry.out_channels, conv->geometry.targets());
  }
  return layouts;
}

}  // namespace lifc::loihi2
