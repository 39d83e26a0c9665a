#include "validate.h"

#include <stddef.h>

#include "machine.h"
#include "synapses.h"

// Each function below takes the room that its part may use, and returns the part's size. That is
// `malformed`, and so larger than any room, if the part cannot run.
static const uint64_t malformed = UINT32_MAX;

/// A convolution's extents stay below this, so that their sums fit 31 bits.
enum { longest_axis = 1 << 24 };

static bool is_extent(uint64_t value) { return value >= 1 && value <= longest_axis; }

static bool is_axis(const struct LifcAxis* axis) {
  return is_extent(axis->input) && is_extent(axis->output) && is_extent(axis->kernel) &&
         is_extent(axis->stride) && is_extent(axis->dilation) && axis->padding <= longest_axis &&
         is_extent(axis->tap_step) && is_extent(axis->output_step);
}

static uint64_t convolution_bytes(const uint8_t* synapses, uint32_t room, uint32_t bits) {
  const struct LifcConvolution* conv = (const struct LifcConvolution*)synapses;
  if (room < sizeof *conv || !is_axis(&conv->rows) || !is_axis(&conv->columns)) return malformed;
  const uint64_t kernel_area = (uint64_t)conv->rows.kernel * conv->columns.kernel;
  const uint64_t kernels = (uint64_t)conv->channels * conv->group_inputs;
  if (!is_extent(kernel_area) || !is_extent(kernels) || conv->first_channel > longest_axis ||
      !is_extent((uint64_t)conv->rows.input * conv->columns.input)) {
    return malformed;
  }
  return sizeof *conv + lifc_packed_bytes(kernels * kernel_area, bits);
}

static uint64_t sparse_bytes(const uint8_t* synapses, uint32_t room, uint32_t bits, uint32_t rows,
                             uint32_t neurons) {
  const uint64_t index_bytes = lifc_sparse_index_bytes(rows);
  if (index_bytes > room) return malformed;
  const uint16_t* starts = (const uint16_t*)((const uint32_t*)synapses + rows);
  for (uint32_t row = 0; row < rows; ++row) {
    if (starts[row] > starts[row + 1]) return malformed;
  }
  const uint64_t bytes = index_bytes + lifc_packed_bytes(starts[rows], lifc_target_bits + bits);
  if (bytes > room) return malformed;
  for (uint32_t k = 0; k < starts[rows]; ++k) {
    const uint32_t synapse = lifc_field(synapses + index_bytes, k, lifc_target_bits + bits);
    if (synapse % (1U << lifc_target_bits) >= neurons) return malformed;
  }
  return bytes;
}

static uint64_t synapse_bytes(const struct LifcCore* core, const struct LifcProjection* projection,
                              uint32_t room) {
  const uint8_t* synapses = (const uint8_t*)core + projection->synapses_at;
  const uint32_t bits = projection->weight_bits;
  switch (projection->form) {
    case lifc_form_dense:
      return lifc_packed_bytes((uint64_t)projection->rows * core->neurons, bits);
    case lifc_form_sparse:
      return sparse_bytes(synapses, room, bits, projection->rows, core->neurons);
    case lifc_form_convolution:
      return convolution_bytes(synapses, room, bits);
    default:
      return malformed;
  }
}

static bool are_neurons(const struct LifcCore* core) {
  const struct LifcNeuronModel* model = &core->model;
  if (model->parts > (lifc_part_current | lifc_part_extras) || model->fires_at_threshold > 1 ||
      model->message > lifc_message_count || model->reset > lifc_reset_to_value_delayed) {
    return false;
  }
  const struct LifcNeuronParameters* parameters = (const struct LifcNeuronParameters*)(core + 1);
  for (uint32_t i = 0; i < core->neurons; ++i) {
    if (model->message == lifc_message_count && parameters[i].threshold <= 0) return false;
  }
  return true;
}

/// They lie at the end of the table.
static uint64_t extras_bytes(const struct LifcCore* core, uint32_t room) {
  enum { most_terms = 24 };
  const struct LifcExtras* extras = lifc_extras(core);
  if (room < sizeof *extras || room % 4 != 0 || extras->terms > most_terms ||
      lifc_extras_bytes(core->neurons, extras->terms) != room)
    return malformed;
  for (uint32_t k = 0; k < extras->terms; ++k) {
    const struct LifcTerm term = lifc_terms(extras)[k];
    if (term.to > 2 || term.from > 3 || term.after_spike > 1) return malformed;
  }
  return room;
}

/// Requires the `table_bytes` that the core declares.
static const char* core_fault(const struct LifcCore* core) {
  if ((uint64_t)core->table_bytes + core->state_bytes > lifc_core_bytes ||
      core->neurons > 1U << lifc_target_bits) {
    return "a core is overfull";
  }
  uint64_t table_at = lifc_projections_at(core->neurons, core->biases) +
                      (uint64_t)core->projections * sizeof(struct LifcProjection);
  if (table_at > core->table_bytes || !are_neurons(core)) return "a core's neurons are malformed";
  uint64_t state_at = lifc_sums_at(core->neurons);
  for (uint32_t p = 0; p < core->projections; ++p) {
    const struct LifcProjection* projection = lifc_projections(core) + p;
    if (projection->synapses_at != table_at || projection->sums_at != state_at ||
        projection->weight_bits < 2 || projection->weight_bits > 16 ||
        projection->delay_steps == 0 || projection->shift < -31 || projection->shift > 31) {
      return "a projection is malformed";
    }
    table_at += synapse_bytes(core, projection, core->table_bytes - (uint32_t)table_at);
    state_at += projection->delay_steps * core->neurons * 4;
    if (table_at > core->table_bytes) return "a projection's synapses are malformed";
  }
  if (core->model.parts & lifc_part_extras) {
    table_at += extras_bytes(core, core->table_bytes - (uint32_t)table_at);
    state_at += core->neurons * sizeof(struct LifcExtraState);
  }
  return table_at == core->table_bytes && state_at == core->state_bytes
             ? NULL
             : "a core's size is not that of its parts";
}

const char* lifc_tables_fault(const struct LifcNetwork* network, uint32_t bytes) {
  if (bytes < sizeof *network || network->magic != lifc_tables_magic) return "it holds no tables";
  if (network->version != lifc_tables_version) return "it has another version of the format";
  if (network->table_bytes != bytes) return "its size is not the one that it declares";
  uint64_t at = sizeof *network + (uint64_t)network->cores * 4 +
                (uint64_t)network->chips * sizeof(struct LifcChip);
  if (network->cores == 0 || at > bytes) return "its directory is malformed";

  for (uint32_t c = 0; c < network->chips; ++c) {
    const struct LifcChip* chip = lifc_chips(network) + c;
    bool sound = chip->routes_at == at;
    at += (uint64_t)chip->routes * sizeof(struct LifcRoute);
    for (uint32_t slot = 0; slot < lifc_slots; ++slot) sound &= chip->cores[slot] < network->cores;
    if (!sound || at > bytes) return "a chip's routes are malformed";
  }

  uint64_t state_at = 0;
  for (uint32_t c = 0; c < network->cores; ++c) {
    if (lifc_core_offsets(network)[c] != at || at + sizeof(struct LifcCore) > bytes)
      return "its directory is malformed";
    const struct LifcCore* core = lifc_core_table(network, c);
    at += core->table_bytes;
    if (at > bytes || core->state_at != state_at || core->chip >= network->chips)
      return "a core is out of place";
    const char* fault = core_fault(core);
    if (fault != NULL) return fault;
    state_at += core->state_bytes;
  }
  return at == bytes && state_at == network->state_bytes && at + state_at <= INT32_MAX
             ? NULL
             : "its size is not that of its cores";
}
