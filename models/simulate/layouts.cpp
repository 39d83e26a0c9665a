#include "models/simulate/layouts.h"

#include <algorithm>

#include "runtime/program/transpose.h"

namespace lifc::simulate {
namespace {

/// `ConvGather` stores every synapse, so it is only for this many.
constexpr std::size_t most_gathered = std::size_t{1} << 21;

DenseTiles tile(const DenseWeights<float>& dense) {
  DenseTiles tiles{dense.sources, padded(dense.targets)};
  tiles.values.resize(tiles.sources * tiles.padded_targets);
  for (std::size_t first = 0; first < dense.targets; first += DenseTiles::tile_targets) {
    const std::size_t width = std::min(DenseTiles::tile_targets, tiles.padded_targets - first);
    const std::size_t used = std::min(width, dense.targets - first);
    for (std::size_t source = 0; source < dense.sources; ++source) {
      for (std::size_t i = 0; i < used; ++i) {
        tiles.values[first * dense.sources + source * width + i] =
            dense.values[(first + i) * dense.sources + source];
      }
    }
  }
  return tiles;
}

/// Calls visit(position, tap, output) for each tap that reads the input, by ascending output.
template <class Visit>
void for_each_tap(const ConvAxis& axis, Visit visit) {
  for (std::size_t output = 0; output < axis.output; ++output) {
    for (std::size_t tap = 0; tap < axis.kernel; ++tap) {
      const std::size_t position = axis.position(output, tap);
      if (position < axis.input) visit(position, tap, output);
    }
  }
}

ConvScatter scatter(const ConvWeights<float>& conv) {
  const ConvGeometry& g = conv.geometry;
  const std::size_t outputs = g.out_channels / g.groups;
  const std::size_t width = g.columns.kernel;
  ConvScatter result{g, Floats(conv.values.size())};
  for (std::size_t channel = 0; channel < g.out_channels; ++channel) {
    for (std::size_t k = 0; k < g.kernel_size(); ++k) {
      const std::size_t reversed = k - k % width + (width - 1 - k % width);
      result
          .values[(channel / outputs * g.kernel_size() + reversed) * outputs + channel % outputs] =
          conv.values[channel * g.kernel_size() + k];
    }
  }
  result.rows.resize(g.rows.input);
  for_each_tap(g.rows, [&](std::size_t y, std::size_t tap, std::size_t row) {
    result.rows[y].push_back({tap * width * outputs, row * g.columns.output * g.out_channels});
  });
  result.columns.resize(g.columns.input);
  for_each_tap(g.columns, [&](std::size_t x, std::size_t tap, std::size_t column) {
    const ConvScatter::Reach next{(width - 1 - tap) * outputs, column * g.out_channels, outputs};
    std::vector<ConvScatter::Reach>& reaches = result.columns[x];
    if (!reaches.empty() && reaches.back().weights + reaches.back().length == next.weights &&
        reaches.back().sums + reaches.back().length == next.sums) {
      reaches.back().length += outputs;
    } else {
      reaches.push_back(next);
    }
  });
  return result;
}

ConvGather gather(const Weights<float>& weights, const ConvGeometry& g) {
  ConvGather result{padded(g.targets()), g.kernel_size()};
  result.sources.resize(result.padded_targets * result.taps);
  result.values.resize(result.sources.size());
  for (std::size_t target = 0; target < g.targets(); ++target) {
    std::size_t at = (target - target % float_lanes) * result.taps + target % float_lanes;
    for_each_synapse(weights, target, [&](std::size_t source, float weight) {
      result.sources[at] = static_cast<std::int32_t>(source);
      result.values[at] = weight;
      at += float_lanes;
    });
  }
  return result;
}

}  // namespace

Layout windows_of(const Weights<float>& weights) {
  ConvGather taps = gather(weights, std::get<ConvWeights<float>>(weights).geometry);
  for (std::size_t at = float_lanes; at < taps.values.size(); ++at) {
    if (taps.values[at] == 0) taps.sources[at] = taps.sources[at - float_lanes];
  }
  return MaxWindows{std::move(taps)};
}

Layout arrange(const Weights<float>& weights) {
  if (const auto* dense = std::get_if<DenseWeights<float>>(&weights)) return tile(*dense);
  if (const auto* sparse = std::get_if<SparseWeights<float>>(&weights)) {
    if (is_diagonal(weights) && sparse->values.size() == sparse->targets)
      return OneToOne{Parameter(sparse->values)};
    return SparseRows{transpose(*sparse)};
  }
  const auto& conv = std::get<ConvWeights<float>>(weights);
  const ConvGeometry& g = conv.geometry;
  if (g.out_channels / g.groups <= 2 && g.kernel_size() <= most_gathered / g.targets()) {
    return gather(weights, g);
  }
  return scatter(conv);
}

}  // namespace lifc::simulate
