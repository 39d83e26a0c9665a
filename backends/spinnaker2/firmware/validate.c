#include "validate.h"

#include <stddef.h>

#include "backends/c/kernels/instructions.h"
#include "machine.h"

/// Extents stay below this, so that their sums fit 31 bits.
enum { longest_axis = 1 << 24 };

static bool is_extent(uint64_t value) { return value >= 1 && value <= longest_axis; }

/// Whether so many bytes from `at` on are aligned, and lie within `size`.
static bool fits(uint32_t at, uint64_t bytes, uint32_t size) {
  return at % 4 == 0 && at <= size && bytes <= size - at;
}

static bool in_table(const struct LifcLayer* layer, uint32_t at, uint64_t bytes) {
  return fits(at, bytes, layer->table_bytes);
}

/// No array may overlap the counters and open places, which the kernels trust.
static bool in_state(const struct LifcLayer* layer, uint32_t at, uint64_t bytes) {
  return at >= sizeof(struct LifcLayerState) + 4 * layer->rings &&
         fits(at, bytes, layer->state_bytes);
}

static bool has_weights(const struct LifcLayer* layer, const struct LifcProjection* projection,
                        uint64_t before, uint64_t bits) {
  return in_table(layer, projection->synapses_at, before + bits / 8 + lifc_spare_bytes);
}

static bool is_axis(const struct LifcAxis* axis) {
  return is_extent(axis->input) && is_extent(axis->output) && is_extent(axis->kernel) &&
         is_extent(axis->stride) && is_extent(axis->dilation) && axis->padding <= longest_axis &&
         is_extent(axis->tap_step) && is_extent(axis->output_step);
}

static bool is_convolution(const struct LifcLayer* layer, const struct LifcProjection* projection) {
  const struct LifcConvolution* conv = lifc_part_of(layer, projection->synapses_at);
  if (!has_weights(layer, projection, sizeof *conv, 0) || !is_axis(&conv->rows) ||
      !is_axis(&conv->columns))
    return false;
  const uint64_t kernel_area = (uint64_t)conv->rows.kernel * conv->columns.kernel;
  const uint64_t kernels = (uint64_t)conv->channels * conv->group_inputs;
  return is_extent(kernel_area) && is_extent(kernels) && conv->first_channel <= longest_axis &&
         is_extent((uint64_t)conv->rows.input * conv->columns.input) &&
         has_weights(layer, projection, sizeof *conv,
                     kernels * kernel_area * projection->weight_bits);
}

static bool is_scatter(const struct LifcLayer* layer, const struct LifcProjection* projection,
                       bool is_narrow) {
  const struct LifcScatter* conv = lifc_part_of(layer, projection->synapses_at);
  if (!has_weights(layer, projection, sizeof *conv, 0)) return false;
  const uint64_t area = (uint64_t)conv->height * conv->width;
  const uint64_t tables =
      sizeof *conv + sizeof(struct LifcReach) * ((uint64_t)conv->height + conv->width);
  if (!is_extent(area) || !has_weights(layer, projection, tables, 0)) return false;
  const uint32_t unit = is_narrow ? 2 : 1;
  uint32_t odd = conv->channel_weights | conv->weights_pitch | (is_narrow ? conv->sums_pitch : 0);
  // How far into the sums, and into a channel's weights, a row reaches and then a column.
  uint64_t sums[2], weights[2];
  sums[0] = sums[1] = weights[0] = weights[1] = 0;
  for (uint32_t k = 0; k < conv->height + conv->width; ++k) {
    const struct LifcReach reach = ((const struct LifcReach*)(conv + 1))[k];
    const bool is_column = k >= conv->height;
    const uint64_t steps = is_column ? reach.count : reach.count - (reach.count > 0);
    const uint64_t sum = reach.offsets % 65536 + steps * (is_column ? 4 * unit : conv->sums_pitch);
    const uint64_t weight = reach.offsets / 65536 + steps * (is_column ? 4 : conv->weights_pitch);
    if (sum > 65535 || weight > 65535 || reach.count > 65535) return false;
    if (sum > sums[is_column]) sums[is_column] = sum;
    if (weight > weights[is_column]) weights[is_column] = weight;
    odd |= reach.offsets / 65536 | (is_narrow ? reach.offsets : 0);
  }
  const uint64_t channels = (projection->sources + area - 1) / area;
  return odd % 4 == 0 && sums[0] + sums[1] <= unit * layer->slots && sums[0] + sums[1] <= 65535 &&
         weights[0] + weights[1] <= conv->channel_weights && conv->channel_weights <= 65535 &&
         has_weights(layer, projection, tables,
                     channels * conv->channel_weights * projection->weight_bits);
}

static bool is_sparse(const struct LifcLayer* layer, const struct LifcProjection* projection) {
  const uint32_t rows = projection->count, slot_bits = lifc_slot_bits(layer->slots);
  const uint32_t bits = slot_bits + projection->weight_bits;
  if (!has_weights(layer, projection, 8 * (uint64_t)rows + 4, 0)) return false;
  const uint32_t* starts = (const uint32_t*)lifc_part_of(layer, projection->synapses_at) + rows;
  for (uint32_t row = 0; row < rows; ++row) {
    if (starts[row] > starts[row + 1]) return false;
  }
  if (!has_weights(layer, projection, 8 * rows + 4, (uint64_t)starts[rows] * bits)) return false;
  for (uint32_t k = 0; k < starts[rows]; ++k) {
    if (lifc_bits_at((const uint8_t*)(starts + rows + 1), k * bits) % (1U << slot_bits) >=
        layer->slots)
      return false;
  }
  return true;
}

static bool is_projection(const struct LifcLayer* layer, const struct LifcProjection* projection) {
  const uint32_t form = projection->form, bits = projection->weight_bits;
  if (projection->ring >= layer->rings || bits < 2 || bits > 16 ||
      !is_extent(projection->sources) || !has_weights(layer, projection, 0, 0))
    return false;
  const struct LifcRing* ring =
      (const struct LifcRing*)lifc_part_of(layer, layer->rings_at) + projection->ring;
  if (ring->is_narrow != (form == lifc_form_spike_scatter)) return false;
  const uint64_t row_bits = 8 * lifc_row_bytes(layer->neurons, bits);
  switch (form) {
    case lifc_form_spike_rows:
      return (bits == 2 || bits == 4 || bits == 8) &&
             has_weights(layer, projection, 0, projection->sources * row_bits);
    case lifc_form_rows:
      return has_weights(layer, projection, 0, projection->sources * row_bits);
    case lifc_form_pairs:
      return bits == 8 && projection->count >= 1 && projection->count <= lifc_most_pairs &&
             has_weights(layer, projection, 0,
                         (projection->sources + projection->sources % 2) * row_bits);
    case lifc_form_sparse:
      return is_sparse(layer, projection);
    case lifc_form_convolution:
      return is_convolution(layer, projection);
    case lifc_form_scatter:
      return is_scatter(layer, projection, false);
    default:
      return form == lifc_form_spike_scatter && bits == 8 && is_scatter(layer, projection, true);
  }
}

static bool are_rings(const struct LifcLayer* layer) {
  if (!in_table(layer, layer->rings_at, (uint64_t)layer->rings * sizeof(struct LifcRing)))
    return false;
  const struct LifcRing* ring = lifc_part_of(layer, layer->rings_at);
  for (uint32_t r = 0; r < layer->rings; ++r, ++ring) {
    if (ring->is_narrow > 1 || ring->holds_input > 1 || ring->up > 31 || ring->down > 31 ||
        ring->place_bytes != layer->slots * (ring->is_narrow ? 2 : 4) || ring->bytes == 0 ||
        ring->bytes % ring->place_bytes != 0 || !in_state(layer, ring->at, ring->bytes))
      return false;
  }
  const bool has_drives = layer->summing != lifc_summing_none || layer->steady_step > 0;
  return layer->summing <= lifc_summing_exact &&
         (layer->summing != lifc_summing_none || layer->rings > 0) &&
         (has_drives ? in_state(layer, layer->drives_at, 4 * layer->slots)
                     : layer->drives_at == 0) &&
         in_table(layer, layer->biases_at, 4 * (uint64_t)layer->biases * (1 + layer->slots));
}

static bool is_model(const struct LifcLayer* layer) {
  const struct LifcNeuronModel* model = &layer->model;
  if (model->fires_at_threshold > 1 || model->drive_shift > 16 || model->delta_shift > 16 ||
      model->max_spikes < 1 || model->terms > lifc_most_terms ||
      !in_table(layer, layer->terms_at, 4 * model->terms))
    return false;
  for (uint32_t k = 0; k < model->terms; ++k) {
    if (((const uint32_t*)lifc_part_of(layer, layer->terms_at))[k] % 4 == 3) return false;
  }
  const uint32_t array = 4 * layer->neurons;
  return in_state(layer, layer->voltages_at, array) && in_state(layer, layer->currents_at, array) &&
         in_state(layer, layer->adaptations_at,
                  (model->parts & lifc_part_adaptation ? 2 : 1) * array);
}

static bool is_segment(const struct LifcLayer* layer, const struct LifcSegment* segment) {
  const uint32_t loop = segment->loop, own = segment->own_words;
  const uint32_t words = lifc_word_first_factor + layer->model.terms;
  const uint64_t count = (uint64_t)segment->rows * segment->width;
  if (!is_extent(count) || !is_extent(layer->stride) || segment->gap > layer->slots ||
      own > words || !in_table(layer, segment->common_at, 4 * words) ||
      !in_table(layer, segment->own_at, 4 * count * own) ||
      segment->slot + (count - 1) * layer->stride + (uint64_t)(segment->rows - 1) * segment->gap >=
          layer->slots)
    return false;
  const bool gets_narrow =
      layer->summing == lifc_summing_none &&
      ((const struct LifcRing*)lifc_part_of(layer, layer->rings_at))->is_narrow;
  if (gets_narrow && !(loop < lifc_loop_pairs && (loop & lifc_loop_variant))) return false;
  if (loop < lifc_loop_pairs) return own == 1;
  if (loop < lifc_loop_each) return own == (loop < lifc_loop_triples ? 2 : 3) && segment->rows == 1;
  if (own > 0 && own < (loop == lifc_loop_each ? lifc_word_floor + 1 : words)) return false;
  const int32_t* first = lifc_part_of(layer, own > 0 ? segment->own_at : segment->common_at);
  for (uint32_t i = 0; i < count && layer->model.message == lifc_message_count; ++i) {
    const int64_t threshold = (int64_t)first[i * own + lifc_word_threshold] +
                              (loop == lifc_loop_each ? layer->model.fires_at_threshold : 0);
    if (threshold <= 0 || threshold > INT32_MAX) return false;
  }
  return true;
}

/// Requires the `table_bytes` that it declares.
static const char* layer_fault(const struct LifcLayer* layer) {
  if (lifc_core_table_bytes(layer) + lifc_core_state_bytes(layer) > lifc_core_bytes ||
      layer->neurons > lifc_core_neurons || layer->slots > lifc_core_bytes)
    return "a core is overfull";
  if (layer->table_bytes < sizeof *layer || layer->table_bytes % 4 != 0 ||
      layer->state_bytes % 32 != 0 || layer->neurons == 0 || layer->first_neuron > longest_axis ||
      layer->slots < layer->neurons || layer->slots % 16 != 0 || !are_rings(layer))
    return "a core's sums are malformed";
  if (!is_model(layer) ||
      !in_table(layer, layer->segments_at, (uint64_t)layer->segments * sizeof(struct LifcSegment)))
    return "a core's neurons are malformed";
  const struct LifcSegment* segment = lifc_part_of(layer, layer->segments_at);
  uint64_t covered = 0;
  for (uint32_t s = 0; s < layer->segments; ++s, ++segment) {
    if (segment->first != covered || !is_segment(layer, segment))
      return "a core's neurons are malformed";
    covered += segment->rows * segment->width;
  }
  if (covered != layer->neurons) return "a core's neurons are malformed";
  if (!in_table(layer, layer->projections_at,
                (uint64_t)layer->projections * sizeof(struct LifcProjection)))
    return "a projection is malformed";
  const struct LifcProjection* projection = lifc_part_of(layer, layer->projections_at);
  for (uint32_t p = 0; p < layer->projections; ++p) {
    if (!is_projection(layer, projection + p)) return "a projection is malformed";
  }
  return NULL;
}

// Cold code is made small, and the code has 32 KiB.
__attribute__((cold)) const char* lifc_tables_fault(const struct LifcNetwork* network,
                                                    uint32_t bytes) {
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
    at += lifc_core_table_bytes(&core->layer);
    if (at > bytes || core->state_at != state_at || core->chip >= network->chips)
      return "a core is out of place";
    const char* fault = layer_fault(&core->layer);
    if (fault != NULL) return fault;
    state_at += lifc_core_state_bytes(&core->layer);
  }
  return at == bytes && state_at == network->state_bytes && at + state_at <= INT32_MAX
             ? NULL
             : "its size is not that of its cores";
}
