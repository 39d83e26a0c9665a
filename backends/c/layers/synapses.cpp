#include "backends/c/layers/synapses.h"

#include <algorithm>
#include <numeric>

namespace lifc::c {
namespace {

using Dense = DenseWeights<std::int16_t>;
using Sparse = SparseWeights<std::int16_t>;
using Convolution = ConvWeights<std::int16_t>;

/// Shorter lists of pairs would spend their time on the sums.
constexpr std::int64_t fewest_pairs = 8;

/// Appends fields from the lowest bit up.
class BitWriter {
 public:
  explicit BitWriter(std::string& bytes) : bytes_(bytes) {}

  void add(std::int64_t field, int bits) {
    pending_ |= (static_cast<std::uint64_t>(field) & ((1U << bits) - 1)) << held_;
    for (held_ += bits; held_ >= 8; held_ -= 8, pending_ >>= 8)
      bytes_ += static_cast<char>(pending_);
  }
  void end_byte() { add(0, (8 - held_) % 8); }

 private:
  std::string& bytes_;
  std::uint64_t pending_ = 0;
  int held_ = 0;
};

bool sends_ones(const Program& program, const Inflow& inflow) {
  const Range sent = message_range(program, inflow.projection->source);
  return sent.low >= 0 && sent.high <= 1;
}

Synapses pack_dense(const Program& program, const Inflow& inflow, const Dense& dense,
                    const Share& share) {
  const auto weight = [&](std::size_t i, std::size_t j) {
    if (i >= share.neurons || j >= dense.sources) return 0;
    return dense.values[(share.first + i) * dense.sources + j] >> inflow.zero_bits;
  };
  const std::size_t neurons = rounded_up(share.neurons, 2);
  const Range sent = message_range(program, inflow.projection->source);
  const std::int64_t pairs = (1 << 15) / std::max<std::int64_t>({sent.high, -sent.low, 1});
  const auto own =
      std::span(dense.values).subspan(share.first * dense.sources, share.neurons * dense.sources);
  Synapses packed;
  BitWriter writer(packed.bytes);
  if (sends_ones(program, inflow) && (inflow.bits == 2 || inflow.bits == 4 || inflow.bits == 8)) {
    packed.form = lifc_form_spike_rows;
  } else if (inflow.bits == 8 && pairs >= fewest_pairs &&
             std::ranges::min(own) >> inflow.zero_bits > -128) {
    packed.form = lifc_form_pairs;
    packed.count = std::min<std::size_t>(pairs, lifc_most_pairs);
    for (std::size_t j = 0; j < dense.sources; j += 2) {
      for (std::size_t i = 0; i < neurons; i += 2) {
        for (const std::size_t k : {j, j + 1})
          writer.add(weight(i, k) + 256 * weight(i + 1, k), 16);
      }
    }
    return packed;
  }
  for (std::size_t j = 0; j < dense.sources; ++j, writer.end_byte()) {
    for (std::size_t i = 0; i < neurons; ++i) writer.add(weight(i, j), inflow.bits);
  }
  return packed;
}

Synapses pack_sparse(const Inflow& inflow, const Sparse& sparse, const Layout& layout) {
  // Each is its source, its slot and its weight, so that sorting groups them into rows.
  std::vector<std::uint64_t> synapses;
  for (std::size_t i = 0; i < layout.share().neurons; ++i) {
    const std::size_t target = layout.share().first + i;
    for (std::size_t k = sparse.row_starts[target]; k < sparse.row_starts[target + 1]; ++k) {
      synapses.push_back(std::uint64_t{sparse.columns[k]} << 32 | layout.slot_of(i) << 16 |
                         static_cast<std::uint16_t>(sparse.values[k] >> inflow.zero_bits));
    }
  }
  if (synapses.empty()) return {};
  std::ranges::sort(synapses);
  Synapses packed{lifc_form_sparse};
  std::vector<std::uint32_t> starts;
  for (std::size_t k = 0; k < synapses.size(); ++k) {
    if (k > 0 && synapses[k] >> 32 == synapses[k - 1] >> 32) continue;
    append(packed.bytes, word(synapses[k] >> 32));
    starts.push_back(word(k));
  }
  packed.count = starts.size();
  starts.push_back(word(synapses.size()));
  append_all(packed.bytes, starts);
  BitWriter writer(packed.bytes);
  for (const std::uint64_t synapse : synapses) {
    writer.add(word(synapse) >> 16, static_cast<int>(lifc_slot_bits(word(layout.slots()))));
    writer.add(word(synapse), inflow.bits);
  }
  writer.end_byte();
  return packed;
}

LifcAxis axis_record(const ConvAxis& axis) {
  const std::size_t common = std::gcd(axis.stride, axis.dilation);
  return {.input = word(axis.input),
          .output = word(axis.output),
          .kernel = word(axis.kernel),
          .stride = word(axis.stride),
          .dilation = word(axis.dilation),
          .padding = word(axis.padding),
          .tap_step = word(axis.stride / common),
          .output_step = word(axis.dilation / common)};
}

bool reaches(const ConvGeometry& g, const Share& share) {
  const auto reads_input = [](const ConvAxis& axis, std::size_t output) {
    for (std::size_t tap = 0; tap < axis.kernel; ++tap) {
      if (axis.position(output, tap) < axis.input) return true;
    }
    return false;
  };
  for (std::size_t i = share.first; i < share.first + share.neurons; ++i) {
    if (reads_input(g.rows, i / g.columns.output % g.rows.output) &&
        reads_input(g.columns, i % g.columns.output))
      return true;
  }
  return false;
}

Synapses pack_convolution(const Inflow& inflow, const Convolution& conv, const Share& share) {
  const ConvGeometry& g = conv.geometry;
  const ChannelRange channels = channels_of(g, share);
  Synapses packed{lifc_form_convolution};
  append(packed.bytes, LifcConvolution{.first_channel = word(channels.first),
                                       .channels = word(channels.count),
                                       .group_inputs = word(g.in_channels / g.groups),
                                       .group_outputs = word(g.out_channels / g.groups),
                                       .rows = axis_record(g.rows),
                                       .columns = axis_record(g.columns)});
  BitWriter writer(packed.bytes);
  for (std::size_t k = 0; k < channels.count * g.kernel_size(); ++k)
    writer.add(conv.values[channels.first * g.kernel_size() + k] >> inflow.zero_bits, inflow.bits);
  writer.end_byte();
  return packed;
}

/// The kernel's rows are stored from the last to the first, so that outputs ascend with them.
LifcReach row_reach(const ConvAxis& axis, const Layout& layout, std::size_t input,
                    std::size_t sums_pitch, std::size_t row_weights) {
  LifcReach reach{};
  for (std::size_t k = 0; k < axis.kernel; ++k) {
    const std::size_t tap = axis.kernel - 1 - k;
    if (input + axis.padding < tap * axis.dilation) continue;
    const std::size_t start = input + axis.padding - tap * axis.dilation;
    const std::size_t row = start / axis.stride - layout.first_row();
    if (start % axis.stride != 0 || row >= layout.rows()) continue;
    if (reach.count++ == 0) reach.offsets = word(row * sums_pitch + (k * row_weights << 16));
  }
  return reach;
}

LifcReach column_reach(const ConvAxis& axis, const Layout& layout, std::size_t input,
                       std::size_t sum_bytes) {
  const std::size_t phase = (input + axis.padding) % axis.stride;
  if (phase >= axis.kernel) return {};
  const std::size_t phase_weights =
      scatter_row_weights(axis, layout.stride()) / std::min(axis.stride, axis.kernel);
  // Of its taps, the k-th that is stored reaches the output `last + 1 - taps + k`.
  const std::size_t taps = (axis.kernel - phase + axis.stride - 1) / axis.stride;
  const std::size_t last = (input + axis.padding) / axis.stride;
  const std::size_t before = taps - std::min(taps, last + 1);
  const std::size_t beyond = last + 1 - std::min(last + 1, axis.output);
  if (before + beyond >= taps) return {};
  const std::size_t begin = before * layout.stride() / 4 * 4;
  const std::size_t end = rounded_up((taps - beyond) * layout.stride(), 4);
  const std::size_t slot = layout.margin() + (last + 1 - taps) * layout.stride() + begin;
  return {word(slot * sum_bytes + ((phase * phase_weights + begin) << 16)),
          word((end - begin) / 4)};
}

Synapses pack_scatter(const Inflow& inflow, const Convolution& conv, const Layout& layout,
                      bool is_narrow) {
  const ConvGeometry& g = conv.geometry;
  const ConvAxis& columns = g.columns;
  const std::size_t unit = is_narrow ? 2 : 1;
  const std::size_t row_weights = scatter_row_weights(columns, layout.stride());
  const std::size_t phase_weights = row_weights / std::min(columns.stride, columns.kernel);
  const LifcAxis rows = axis_record(g.rows);
  Synapses packed{is_narrow ? lifc_form_spike_scatter : lifc_form_scatter};
  append(packed.bytes, LifcScatter{rows.input, word(columns.input), word(rows.kernel * row_weights),
                                   word(unit * layout.pitch() *
                                        std::min<std::size_t>(rows.output_step, layout.rows())),
                                   word(row_weights * std::min(rows.tap_step, rows.kernel))});
  for (std::size_t y = 0; y < rows.input; ++y)
    append(packed.bytes, row_reach(g.rows, layout, y, unit * layout.pitch(), row_weights));
  for (std::size_t x = 0; x < columns.input; ++x)
    append(packed.bytes, column_reach(columns, layout, x, unit));
  BitWriter writer(packed.bytes);
  for (std::size_t line = 0; line < g.in_channels * rows.kernel; ++line) {
    const std::size_t source = line - line % rows.kernel + rows.kernel - 1 - line % rows.kernel;
    for (std::size_t k = 0; k < row_weights; ++k) {
      const std::size_t lane = is_narrow && (k % 4 == 1 || k % 4 == 2) ? k ^ 3 : k;
      const std::size_t phase = lane / phase_weights;
      const std::size_t taps = (columns.kernel - phase + columns.stride - 1) / columns.stride;
      const std::size_t tap = lane % phase_weights / layout.stride();
      const std::size_t channel = lane % phase_weights % layout.stride();
      const std::size_t stored = (layout.channels().first + channel) * g.kernel_size() +
                                 source * columns.kernel + phase +
                                 (taps - 1 - tap) * columns.stride;
      const bool is_used = tap < taps && channel < layout.channels().count;
      writer.add(is_used ? conv.values[stored] >> inflow.zero_bits : 0, inflow.bits);
    }
  }
  writer.end_byte();
  return packed;
}

}  // namespace

bool can_be_narrow(const Program& program, const Inflow& inflow, const Share& share) {
  const auto* conv = std::get_if<Convolution>(&inflow.projection->weights);
  if (conv == nullptr || inflow.bits != 8 || !sends_ones(program, inflow)) return false;
  const ChannelRange channels = channels_of(conv->geometry, share);
  const std::size_t size = conv->geometry.kernel_size();
  for (std::size_t c = channels.first; c < channels.first + channels.count; ++c) {
    Range sum;
    for (const int weight : std::span(conv->values).subspan(c * size, size))
      (weight < 0 ? sum.low : sum.high) += weight >> inflow.zero_bits;
    if (sum.low < INT16_MIN || sum.high > INT16_MAX) return false;
  }
  return true;
}

Synapses pack(const Program& program, const Inflow& inflow, const Layout& layout, bool is_narrow) {
  const Weights<std::int16_t>& weights = inflow.projection->weights;
  Synapses packed;
  if (const auto* dense = std::get_if<Dense>(&weights)) {
    packed = pack_dense(program, inflow, *dense, layout.share());
  } else if (const auto* sparse = std::get_if<Sparse>(&weights)) {
    packed = pack_sparse(inflow, *sparse, layout);
  } else if (const auto& conv = std::get<Convolution>(weights);
             reaches(conv.geometry, layout.share())) {
    packed = layout.has_channels_last() ? pack_scatter(inflow, conv, layout, is_narrow)
                                        : pack_convolution(inflow, conv, layout.share());
    const Range sent = message_range(program, inflow.projection->source);
    packed.count = sent.low >= INT16_MIN && sent.high <= INT16_MAX ? 1 : 0;
  }
  packed.bytes.resize(rounded_up(packed.bytes.size(), 4));
  return packed;
}

std::size_t packed_bytes(const Inflow& inflow, const Layout& layout, std::size_t synapses,
                         std::size_t sources) {
  const Weights<std::int16_t>& weights = inflow.projection->weights;
  const auto bits = static_cast<std::uint32_t>(inflow.bits);
  const auto whole = [](std::size_t all_bits) { return rounded_up(all_bits, 32) / 8; };
  if (const auto* dense = std::get_if<Dense>(&weights))
    return rounded_up(
        rounded_up(dense->sources, 2) * lifc_row_bytes(word(layout.share().neurons), bits), 4);
  const auto* conv = std::get_if<Convolution>(&weights);
  if (conv == nullptr)
    return 8 * sources + 4 + whole(synapses * (lifc_slot_bits(word(layout.slots())) + bits));
  const ConvGeometry& g = conv->geometry;
  if (!layout.has_channels_last())
    return sizeof(LifcConvolution) +
           whole(channels_of(g, layout.share()).count * g.kernel_size() * bits);
  return sizeof(LifcScatter) + sizeof(LifcReach) * (g.rows.input + g.columns.input) +
         whole(g.in_channels * g.rows.kernel * scatter_row_weights(g.columns, layout.stride()) *
               bits);
}

}  // namespace lifc::c
