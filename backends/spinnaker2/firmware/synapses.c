#include "synapses.h"

/// Extends the sign of the low `bits` bits. The result is unsigned, so that its products may wrap.
static uint32_t weight_in(uint32_t word, uint32_t bits) {
  return (uint32_t)((int32_t)(word << (32 - bits)) >> (32 - bits));
}

static void add_dense(const uint8_t* restrict weights, uint32_t bits, uint32_t neurons,
                      struct LifcEvent event, uint32_t* restrict sums) {
  const uint32_t first = event.neuron * neurons;
  const uint32_t value = (uint32_t)event.value;
  if (bits == 8) {
    const int8_t* row = (const int8_t*)weights + first;
    for (uint32_t i = 0; i < neurons; ++i) sums[i] += (uint32_t)(int32_t)row[i] * value;
  } else if (bits == 16) {
    const int16_t* row = (const int16_t*)weights + first;
    for (uint32_t i = 0; i < neurons; ++i) sums[i] += (uint32_t)(int32_t)row[i] * value;
  } else {
    for (uint32_t i = 0; i < neurons; ++i)
      sums[i] += weight_in(lifc_field(weights, first + i, bits), bits) * value;
  }
}

static void add_sparse(const uint8_t* synapses, uint32_t bits, uint32_t rows,
                       const struct LifcEvent* events, uint32_t count, uint32_t* sums) {
  const uint32_t* sources = (const uint32_t*)synapses;
  const uint16_t* starts = (const uint16_t*)(sources + rows);
  const uint8_t* packed = synapses + lifc_sparse_index_bytes(rows);
  uint32_t row = 0;  // Events ascend, so each search starts where the last one ended.
  for (uint32_t e = 0; e < count; ++e) {
    for (uint32_t end = rows; row < end;) {
      const uint32_t middle = (row + end) / 2;
      if (sources[middle] < events[e].neuron) {
        row = middle + 1;
      } else {
        end = middle;
      }
    }
    if (row == rows) return;
    if (sources[row] != events[e].neuron) continue;
    for (uint32_t k = starts[row]; k < starts[row + 1]; ++k) {
      const uint32_t synapse = lifc_field(packed, k, lifc_target_bits + bits);
      sums[synapse % (1U << lifc_target_bits)] +=
          weight_in(synapse >> lifc_target_bits, bits) * (uint32_t)events[e].value;
    }
  }
}

/// A tap of a kernel, and the output for which it reads some input.
struct Tap {
  uint32_t index;
  int32_t output;
};

static int is_tap(const struct LifcAxis* axis, struct Tap tap) {
  return tap.index < axis->kernel && tap.output >= 0;
}

static struct Tap next_tap(const struct LifcAxis* axis, struct Tap tap) {
  return (struct Tap){tap.index + axis->tap_step, tap.output - (int32_t)axis->output_step};
}

/// Returns the first tap that reads `input`. Later ones have lower outputs.
static struct Tap first_tap(const struct LifcAxis* axis, uint32_t input) {
  struct Tap tap = {0, -1};
  for (int32_t start = (int32_t)(input + axis->padding); start >= 0 && tap.index < axis->kernel;
       start -= (int32_t)axis->dilation, ++tap.index) {
    if ((uint32_t)start % axis->stride != 0) continue;
    tap.output = (int32_t)((uint32_t)start / axis->stride);
    break;
  }
  while (is_tap(axis, tap) && (uint32_t)tap.output >= axis->output) tap = next_tap(axis, tap);
  return tap;
}

static void add_convolution(const struct LifcCore* core, const uint8_t* synapses, uint32_t bits,
                            const struct LifcEvent* events, uint32_t count,
                            uint32_t* restrict sums) {
  const struct LifcConvolution* conv = (const struct LifcConvolution*)synapses;
  const struct LifcAxis* rows = &conv->rows;
  const struct LifcAxis* columns = &conv->columns;
  const uint8_t* weights = (const uint8_t*)(conv + 1);
  const uint32_t neurons = core->neurons;
  const uint32_t input_area = rows->input * columns->input;
  const uint32_t output_area = rows->output * columns->output;
  const uint32_t kernel_area = rows->kernel * columns->kernel;
  const uint32_t kernel_size = conv->group_inputs * kernel_area;
  const uint32_t end_channel = conv->first_channel + conv->channels;
  for (uint32_t e = 0; e < count; ++e) {
    // The core's channels that belong to the event's group.
    const uint32_t channel = events[e].neuron / input_area;
    uint32_t first = channel / conv->group_inputs * conv->group_outputs;
    uint32_t end = first + conv->group_outputs;
    if (first < conv->first_channel) first = conv->first_channel;
    if (end > end_channel) end = end_channel;
    if (first >= end) continue;

    const uint32_t value = (uint32_t)events[e].value;
    const uint32_t place = events[e].neuron % input_area;
    const uint32_t kernel =
        (first - conv->first_channel) * kernel_size + channel % conv->group_inputs * kernel_area;
    const struct Tap left = first_tap(columns, place % columns->input);
    for (struct Tap y = first_tap(rows, place / columns->input); is_tap(rows, y);
         y = next_tap(rows, y)) {
      for (struct Tap x = left; is_tap(columns, x); x = next_tap(columns, x)) {
        uint32_t weight = kernel + y.index * columns->kernel + x.index;
        // A neuron before the core's first wraps to beyond its last.
        uint32_t target = first * output_area + (uint32_t)y.output * columns->output +
                          (uint32_t)x.output - core->first_neuron;
        for (uint32_t c = first; c < end; ++c, weight += kernel_size, target += output_area) {
          if (target < neurons)
            sums[target] += weight_in(lifc_field(weights, weight, bits), bits) * value;
        }
      }
    }
  }
}

void lifc_add_events(const struct LifcCore* core, const struct LifcProjection* projection,
                     const struct LifcEvent* events, uint32_t count, uint32_t* sums) {
  const uint8_t* synapses = (const uint8_t*)core + projection->synapses_at;
  const uint32_t bits = projection->weight_bits;
  if (projection->form == lifc_form_sparse) {
    add_sparse(synapses, bits, projection->rows, events, count, sums);
  } else if (projection->form == lifc_form_convolution) {
    add_convolution(core, synapses, bits, events, count, sums);
  } else {
    for (uint32_t e = 0; e < count; ++e) {
      if (events[e].neuron < projection->rows)
        add_dense(synapses, bits, core->neurons, events[e], sums);
    }
  }
}
