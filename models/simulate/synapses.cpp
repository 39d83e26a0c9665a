// Highway compiles this file once per SIMD target. Lanes hold different targets and no product is
// fused, so a target's sum has one order and one rounding on every CPU.

#include "models/simulate/synapses.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/base/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/simulate/synapses.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

namespace lifc::simulate::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, float_lanes> d;
constexpr std::size_t lanes = hn::MaxLanes(d);
using Vector = hn::Vec<decltype(d)>;

/// For each byte, the positions of its set bits.
constexpr auto set_bits = [] {
  std::array<std::array<std::uint8_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < table.size(); ++byte) {
    std::size_t count = 0;
    for (std::uint8_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1U) != 0) table[byte][count++] = bit;
    }
  }
  return table;
}();

/// Lists the messages that are not zero, without a branch on them. `active` has room for all.
std::size_t find_active(std::span<const float> messages, std::uint32_t* active) {
  const hn::RebindToUnsigned<decltype(d)> indices;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  std::size_t count = 0;
  std::size_t i = 0;
  auto first = hn::Zero(indices);
  for (; i + lanes <= messages.size(); i += lanes) {
    std::array<std::uint8_t, 8> silent{};
    hn::StoreMaskBits(d, hn::Eq(hn::LoadU(d, &messages[i]), hn::Zero(d)), silent.data());
    const unsigned sent = silent[0] ^ ((1U << lanes) - 1);
    hn::StoreU(first + hn::PromoteTo(indices, hn::LoadU(bytes, set_bits[sent].data())), indices,
               active + count);
    count += hwy::PopCount(sent);
    first = first + hn::Set(indices, lanes);
  }
  for (; i < messages.size(); ++i) {
    active[count] = static_cast<std::uint32_t>(i);
    count += messages[i] != 0 ? 1 : 0;
  }
  return count;
}

std::span<const std::uint32_t> find_active(std::span<const float> messages, Scratch& scratch) {
  if (scratch.active.size() < messages.size()) scratch.active.resize(messages.size());
  return {scratch.active.data(), find_active(messages, scratch.active.data())};
}

/// Adds the active rows to one vector of the drive for each K, which stays in a register.
template <std::size_t... K>
HWY_INLINE std::size_t add_rows(std::index_sequence<K...> /*vectors*/, const float* rows,
                                std::size_t width, const float* messages,
                                std::span<const std::uint32_t> active, float* drive) {
  Vector sums[] = {hn::Load(d, drive + K * lanes)...};  // NOLINT(*-avoid-c-arrays)
  for (const std::uint32_t source : active) {
    const Vector message = hn::Set(d, messages[source]);
    const float* row = rows + source * width;
    ((sums[K] = sums[K] + message * hn::Load(d, row + K * lanes)), ...);
  }
  (hn::Store(sums[K], d, drive + K * lanes), ...);
  return sizeof...(K) * lanes;
}

/// Adds the tile whose first target is `first`.
void add_tile(const DenseTiles& tiles, std::size_t first, const float* messages,
              std::span<const std::uint32_t> active, float* drive) {
  const std::size_t width = std::min(DenseTiles::tile_targets, tiles.padded_targets - first);
  for (std::size_t i = 0; i < width;) {
    const float* rows = tiles.values.data() + first * tiles.sources + i;
    float* sums = drive + first + i;
    const std::size_t vectors = (width - i) / lanes;
    if (vectors >= 8) {
      i += add_rows(std::make_index_sequence<8>(), rows, width, messages, active, sums);
    } else if (vectors >= 4) {
      i += add_rows(std::make_index_sequence<4>(), rows, width, messages, active, sums);
    } else if (vectors >= 2) {
      i += add_rows(std::make_index_sequence<2>(), rows, width, messages, active, sums);
    } else {
      i += add_rows(std::make_index_sequence<1>(), rows, width, messages, active, sums);
    }
  }
}

void add(const DenseTiles& tiles, std::span<const float> messages, float* drive, Scratch& scratch) {
  const std::span<const std::uint32_t> active = find_active(messages, scratch);
  for (std::size_t first = 0; first < tiles.padded_targets; first += DenseTiles::tile_targets) {
    add_tile(tiles, first, messages.data(), active, drive);
  }
}

void add(const SparseRows& rows, std::span<const float> messages, float* HWY_RESTRICT drive,
         Scratch& scratch) {
  const SparseWeights<float>& weights = rows.by_source;
  for (const std::uint32_t source : find_active(messages, scratch)) {
    const float message = messages[source];
    for (std::size_t k = weights.row_starts[source]; k < weights.row_starts[source + 1]; ++k) {
      drive[weights.columns[k]] += message * weights.values[k];
    }
  }
}

void add(const OneToOne& diagonal, std::span<const float> messages, float* drive,
         Scratch& /*scratch*/) {
  const Parameter::View weights = diagonal.weights.view();
  std::size_t i = 0;
  for (; i + lanes <= messages.size(); i += lanes)
    hn::Store(hn::Load(d, drive + i) + hn::LoadU(d, &messages[i]) * hn::Load(d, weights + i), d,
              drive + i);
  for (; i < messages.size(); ++i) drive[i] += messages[i] * *(weights + i);
}

/// Adds `sums`, which has its channels last, to `drive`, and zeroes it.
void add_transposed(float* HWY_RESTRICT sums, std::size_t channels, std::size_t positions,
                    float* HWY_RESTRICT drive) {
  std::size_t done = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<float, 4> d4;
  const hn::FixedTag<double, 2> pairs;
  // Sixteen positions fill a line of each channel's drive.
  constexpr std::size_t stretch = 16;
  for (; channels % 4 == 0 && done + stretch <= positions; done += stretch) {
    for (std::size_t channel = 0; channel < channels; channel += 4) {
      for (std::size_t at = done; at < done + stretch; at += 4) {
        const auto row = [&](std::size_t k) HWY_ATTR {
          return hn::LoadU(d4, sums + (at + k) * channels + channel);
        };
        const auto add_two = [&](auto first, auto second, float* to) HWY_ATTR {
          const auto a = hn::BitCast(pairs, first);
          const auto b = hn::BitCast(pairs, second);
          hn::StoreU(hn::LoadU(d4, to) + hn::BitCast(d4, hn::InterleaveLower(pairs, a, b)), d4, to);
          to += positions;
          hn::StoreU(hn::LoadU(d4, to) + hn::BitCast(d4, hn::InterleaveUpper(pairs, a, b)), d4, to);
        };
        float* to = drive + channel * positions + at;
        add_two(hn::InterleaveLower(d4, row(0), row(1)), hn::InterleaveLower(d4, row(2), row(3)),
                to);
        add_two(hn::InterleaveUpper(d4, row(0), row(1)), hn::InterleaveUpper(d4, row(2), row(3)),
                to + 2 * positions);
      }
    }
  }
#endif
  for (std::size_t channel = 0; channel < channels; ++channel) {
    for (std::size_t at = done; at < positions; ++at)
      drive[channel * positions + at] += sums[at * channels + channel];
  }
  std::fill_n(sums, channels * positions, 0.0F);
}

/// Adds one message's products with its input channel's kernels.
HWY_INLINE void scatter(float message, std::span<const ConvScatter::Reach> rows,
                        std::span<const ConvScatter::Reach> columns, const float* kernels,
                        float* sums) {
  const Vector factor = hn::Set(d, message);
  for (const ConvScatter::Reach column : columns) {
    for (const ConvScatter::Reach row : rows) {
      const float* from = kernels + row.weights + column.weights;
      float* to = sums + row.sums + column.sums;
      std::size_t i = 0;
      for (; i + 4 * lanes <= column.length; i += 4 * lanes) {
#pragma GCC unroll 4
        for (std::size_t k = i; k < i + 4 * lanes; k += lanes)
          hn::StoreU(hn::LoadU(d, to + k) + factor * hn::LoadU(d, from + k), d, to + k);
      }
      for (; i + lanes <= column.length; i += lanes) {
        hn::StoreU(hn::LoadU(d, to + i) + factor * hn::LoadU(d, from + i), d, to + i);
      }
      for (; i < column.length; ++i) to[i] += message * from[i];
    }
  }
}

void add(const ConvScatter& conv, std::span<const float> messages, float* HWY_RESTRICT drive,
         Scratch& scratch) {
  const ConvGeometry& g = conv.geometry;
  const std::size_t outputs = g.out_channels / g.groups;
  const std::size_t plane = g.rows.input * g.columns.input;
  const auto width = static_cast<std::uint32_t>(g.columns.input);
  if (scratch.sums.size() < g.targets()) scratch.sums.resize(g.targets());
  float* sums = scratch.sums.data();

  for (std::size_t channel = 0; channel < g.in_channels; ++channel) {
    const std::span<const float> sent = messages.subspan(channel * plane, plane);
    const float* kernels = &conv.values[channel * g.rows.kernel * g.columns.kernel * outputs];
    float* group = sums + channel / (g.in_channels / g.groups) * outputs;
    for (const std::uint32_t at : find_active(sent, scratch)) {
      scatter(sent[at], conv.rows[at / width], conv.columns[at % width], kernels, group);
    }
  }
  add_transposed(sums, g.out_channels, g.rows.output * g.columns.output, drive);
}

void add(const ConvGather& conv, std::span<const float> messages, float* drive,
         Scratch& /*scratch*/) {
  const hn::RebindToSigned<decltype(d)> indices;
  const std::int32_t* sources = conv.sources.data();
  const float* values = conv.values.data();
  for (std::size_t i = 0; i < conv.padded_targets; i += lanes) {
    std::size_t at = (i - i % float_lanes) * conv.taps + i % float_lanes;
    Vector sum = hn::Zero(d);
    for (std::size_t tap = 0; tap < conv.taps; ++tap, at += float_lanes) {
      const Vector weight = hn::Load(d, values + at);
      const Vector message = hn::GatherIndex(d, messages.data(), hn::Load(indices, sources + at));
      // A tap in the padding must add zero, even if it reads an infinite message.
      sum = sum + hn::IfThenZeroElse(hn::Eq(weight, hn::Zero(d)), message * weight);
    }
    hn::Store(hn::Load(d, drive + i) + sum, d, drive + i);
  }
}

}  // namespace

void add(const MaxWindows& windows, std::span<const float> messages, float* drive,
         Scratch& /*scratch*/) {
  const hn::RebindToSigned<decltype(d)> indices;
  const ConvGather& taps = windows.taps;
  for (std::size_t i = 0; i < taps.padded_targets; i += lanes) {
    const std::int32_t* sources =
        &taps.sources[(i - i % float_lanes) * taps.taps + i % float_lanes];
    Vector most = hn::GatherIndex(d, messages.data(), hn::Load(indices, sources));
    for (std::size_t tap = 1; tap < taps.taps; ++tap)
      most = hn::Max(most, hn::GatherIndex(d, messages.data(),
                                           hn::Load(indices, sources + tap * float_lanes)));
    hn::Store(hn::Load(d, drive + i) + most, d, drive + i);
  }
}

void add_layout(const Layout& layout, std::span<const float> messages, float* drive,
                Scratch& scratch) {
  std::visit([&](const auto& form) { add(form, messages, drive, scratch); }, layout);
}

void add_by_tile(const DenseTiles& tiles, const float* messages, std::size_t count, float* drives,
                 Scratch& scratch) {
  const std::size_t size = tiles.sources;
  if (scratch.active.size() < count * size) scratch.active.resize(count * size);
  scratch.active_counts.resize(count);
  for (std::size_t k = 0; k < count; ++k) {
    scratch.active_counts[k] = find_active({messages + k * size, size}, &scratch.active[k * size]);
  }
  for (std::size_t first = 0; first < tiles.padded_targets; first += DenseTiles::tile_targets) {
    for (std::size_t k = 0; k < count; ++k) {
      add_tile(tiles, first, messages + k * size,
               {&scratch.active[k * size], scratch.active_counts[k]},
               drives + k * tiles.padded_targets);
    }
  }
}

}  // namespace lifc::simulate::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace lifc::simulate {

void add_messages(const Layout& layout, std::span<const float> messages, float* drive,
                  Scratch& scratch) {
  LIFC_DISPATCH(add_layout)(layout, messages, drive, scratch);
}

void add_samples(const DenseTiles& tiles, const float* messages, std::size_t count, float* drives,
                 Scratch& scratch) {
  LIFC_DISPATCH(add_by_tile)(tiles, messages, count, drives, scratch);
}

}  // namespace lifc::simulate

#endif
