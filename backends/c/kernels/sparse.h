#pragma once

#include "instructions.h"
#include "records.h"

/// Returns the first row from `row` on whose source is at least `neuron`.
LIFC_INLINE uint32_t lifc_find_row(const uint32_t* sources, uint32_t row, uint32_t rows,
                                   uint32_t neuron) {
  // Sources ascend by at least one, so the row is no further on than this. Often it is just there.
  const uint32_t gap = neuron - sources[row];
  uint32_t end = gap < rows - row ? row + gap : rows;
  if (end < rows && sources[end] == neuron) return end;
  while (row < end) {
    const uint32_t middle = (row + end) / 2;
    if (sources[middle] < neuron) {
      row = middle + 1;
    } else {
      end = middle;
    }
  }
  return row;
}

LIFC_APART void lifc_add_sparse(const struct LifcLayer* layer,
                                const struct LifcProjection* projection,
                                const struct LifcEvent* events, uint32_t count, uint32_t* sums) {
  const uint32_t rows = projection->count, bits = projection->weight_bits;
  const uint32_t slot_bits = lifc_slot_bits(layer->slots);
  const uint32_t* sources = (const uint32_t*)lifc_part_of(layer, projection->synapses_at);
  const uint32_t* starts = sources + rows;
  const uint8_t* packed = (const uint8_t*)(starts + rows + 1);
  for (uint32_t row = 0; count > 0 && row < rows; --count, ++events) {
    if (events->neuron < sources[row]) continue;
    row = lifc_find_row(sources, row, rows, events->neuron);
    if (row == rows || sources[row] != events->neuron) continue;
    const uint32_t value = (uint32_t)events->value, end = starts[row + 1] * (slot_bits + bits);
    for (uint32_t bit = starts[row] * (slot_bits + bits); bit != end; bit += slot_bits + bits) {
      sums[lifc_bits_at(packed, bit) & ((1U << slot_bits) - 1)] +=
          lifc_signed(lifc_bits_at(packed, bit + slot_bits), bits) * value;
    }
  }
}
