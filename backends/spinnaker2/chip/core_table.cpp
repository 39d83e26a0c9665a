#include "backends/spinnaker2/chip/core_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "backends/spinnaker2/chip/memory.h"
#include "backends/spinnaker2/format/bytes.h"
#include "backends/spinnaker2/format/neurons.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::spinnaker2 {
namespace {

static_assert(lifc_core_bytes * 8 / (lifc_target_bits + 2) <= UINT16_MAX,
              "16 bits must count the sparse synapses of a core");

/// Appends the low `bits` bits of field(0) to field(count - 1).
template <class Field>
void append_packed(std::string& bytes, std::size_t count, int bits, Field field) {
  const std::size_t end = bytes.size() + lifc_packed_bytes(count, word(bits));
  std::uint64_t pending = 0;
  int held = 0;
  for (std::size_t k = 0; k < count; ++k) {
    pending |= (static_cast<std::uint64_t>(field(k)) & ((1U << bits) - 1)) << held;
    for (held += bits; held >= 8; held -= 8, pending >>= 8) bytes += static_cast<char>(pending);
  }
  bytes += static_cast<char>(pending);
  bytes.resize(end);
}

/// A projection's share of a core. It has no bytes if no synapse reaches the core.
struct Synapses {
  LifcForm form = lifc_form_dense;
  std::size_t rows = 0;
  std::string bytes;
};

Synapses pack(const DenseWeights<std::int16_t>& dense, const Core& core, int bits) {
  Synapses packed{lifc_form_dense, dense.sources};
  append_packed(packed.bytes, dense.sources * core.neurons, bits, [&](std::size_t k) {
    return dense.values[(core.first_neuron + k % core.neurons) * dense.sources + k / core.neurons];
  });
  return packed;
}

Synapses pack(const SparseWeights<std::int16_t>& sparse, const Core& core, int bits) {
  // Each is its source above its field, so that sorting groups them into rows.
  std::vector<std::uint64_t> synapses;
  for (std::size_t i = 0; i < core.neurons; ++i) {
    const std::size_t target = core.first_neuron + i;
    for (std::size_t k = sparse.row_starts[target]; k < sparse.row_starts[target + 1]; ++k) {
      const std::uint64_t weight = static_cast<std::uint16_t>(sparse.values[k]);
      synapses.push_back(std::uint64_t{sparse.columns[k]} << 32 | weight << lifc_target_bits | i);
    }
  }
  if (synapses.empty()) return {};
  std::ranges::sort(synapses);
  Synapses packed{lifc_form_sparse};
  std::vector<std::uint16_t> starts;
  for (std::size_t k = 0; k < synapses.size(); ++k) {
    if (k > 0 && synapses[k] >> 32 == synapses[k - 1] >> 32) continue;
    append(packed.bytes, word(synapses[k] >> 32));
    starts.push_back(static_cast<std::uint16_t>(k));
  }
  packed.rows = starts.size();
  starts.push_back(static_cast<std::uint16_t>(synapses.size()));
  append_all(packed.bytes, starts);
  packed.bytes.resize(lifc_sparse_index_bytes(packed.rows));
  append_packed(packed.bytes, synapses.size(), lifc_target_bits + bits,
                [&](std::size_t k) { return synapses[k]; });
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

bool reads_only_padding(const ConvAxis& axis, std::size_t output) {
  for (std::size_t tap = 0; tap < axis.kernel; ++tap) {
    if (axis.position(output, tap) < axis.input) return false;
  }
  return true;
}

Synapses pack(const ConvWeights<std::int16_t>& conv, const Core& core, int bits) {
  const ConvGeometry& g = conv.geometry;
  bool reached = false;
  for (std::size_t i = core.first_neuron; i < core.first_neuron + core.neurons && !reached; ++i) {
    reached = !reads_only_padding(g.rows, i / g.columns.output % g.rows.output) &&
              !reads_only_padding(g.columns, i % g.columns.output);
  }
  if (!reached) return {};
  const ChannelRange channels = channels_of(g, core.first_neuron, core.neurons);
  Synapses packed{lifc_form_convolution, g.sources()};
  append(packed.bytes, LifcConvolution{.first_channel = word(channels.first),
                                       .channels = word(channels.count),
                                       .group_inputs = word(g.in_channels / g.groups),
                                       .group_outputs = word(g.out_channels / g.groups),
                                       .rows = axis_record(g.rows),
                                       .columns = axis_record(g.columns)});
  append_packed(packed.bytes, channels.count * g.kernel_size(), bits,
                [&](std::size_t k) { return conv.values[channels.first * g.kernel_size() + k]; });
  return packed;
}

}  // namespace

CoreTable core_table(const Program& program, const Core& core,
                     const std::vector<const Projection*>& incoming, std::uint32_t key,
                     std::size_t state_at) {
  const Population& population = program.populations[core.population];
  std::vector<LifcProjection> projections;
  std::string synapses;
  std::size_t state_bytes = lifc_sums_at(core.neurons);
  for (const Projection* projection : incoming) {
    const Synapses packed =
        std::visit([&](const auto& form) { return pack(form, core, projection->weight_bits); },
                   projection->weights);
    if (packed.bytes.empty()) continue;
    projections.push_back({.source = word(is_input(projection->source)
                                              ? lifc_input_source - input_index(projection->source)
                                              : projection->source),
                           .rows = word(packed.rows),
                           .synapses_at = word(synapses.size()),
                           .sums_at = word(state_bytes),
                           .form = static_cast<std::uint8_t>(packed.form),
                           .weight_bits = static_cast<std::uint8_t>(projection->weight_bits),
                           .delay_steps = static_cast<std::uint8_t>(projection->delay_steps),
                           .shift = static_cast<std::int8_t>(projection->shift)});
    synapses += packed.bytes;
    state_bytes += projection->delay_steps * core.neurons * sizeof(std::uint32_t);
  }
  const std::size_t synapses_at = lifc_projections_at(core.neurons, population.biases.size()) +
                                  projections.size() * sizeof(LifcProjection);
  for (LifcProjection& projection : projections) projection.synapses_at += word(synapses_at);
  const std::string extras = extras_table(population, core.first_neuron, core.neurons);
  if (!extras.empty()) state_bytes += core.neurons * sizeof(LifcExtraState);
  const std::size_t table_bytes = synapses_at + synapses.size() + extras.size();
  if (table_bytes + state_bytes > lifc_core_bytes || core.neurons > 1U << lifc_target_bits) {
    throw Error(fmt::format("a core of {} has {} neurons in {} bytes; the limits are {} and {}",
                            quote(population.name), core.neurons, table_bytes + state_bytes,
                            1U << lifc_target_bits, int{lifc_core_bytes}),
                "map the program for target 'spinnaker2'");
  }

  CoreTable table{.state_bytes = state_bytes};
  append(table.bytes, LifcCore{.table_bytes = word(table_bytes),
                               .state_at = word(state_at),
                               .state_bytes = word(state_bytes),
                               .chip = word(core.chip),
                               .key = key,
                               .first_neuron = word(core.first_neuron),
                               .neurons = word(core.neurons),
                               .start_step = word(population.start_step),
                               .biases = word(population.biases.size()),
                               .projections = word(projections.size()),
                               .model = neuron_model(population)});
  for (std::size_t i = 0; i < core.neurons; ++i)
    append(table.bytes, neuron_parameters(population, core.first_neuron + i));
  for (const auto& bias : population.biases) {
    append(table.bytes, word(bias.first_step));
    append_all(table.bytes, std::span(bias.values).subspan(core.first_neuron, core.neurons));
  }
  append_all(table.bytes, projections);
  table.bytes += synapses + extras;
  return table;
}

}  // namespace lifc::spinnaker2
