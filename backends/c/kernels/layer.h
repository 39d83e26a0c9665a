#pragma once

// A layer's step. Every function requires a sound table, and state of the size that it names.
//
// A step reads the oldest place of each ring. Turning the ring empties that place and opens it for
// what is sent next, which thus arrives after as many steps as the ring has places.

#include "convolution.h"
#include "neuron_loops.h"
#include "sparse.h"

LIFC_INLINE const struct LifcRing* lifc_rings(const struct LifcLayer* layer) {
  return (const struct LifcRing*)lifc_part_of(layer, layer->rings_at);
}

LIFC_INLINE const struct LifcSegment* lifc_segments(const struct LifcLayer* layer) {
  return (const struct LifcSegment*)lifc_part_of(layer, layer->segments_at);
}

LIFC_INLINE const struct LifcProjection* lifc_projections(const struct LifcLayer* layer) {
  return (const struct LifcProjection*)lifc_part_of(layer, layer->projections_at);
}

LIFC_INLINE uint32_t* lifc_open_places(uint32_t* state) {
  return state + sizeof(struct LifcLayerState) / 4;
}

LIFC_INLINE uint32_t lifc_place_after(const struct LifcRing* ring, uint32_t place) {
  place += ring->place_bytes;
  return place == ring->bytes ? 0 : place;
}

LIFC_INLINE uint32_t* lifc_due_sums(const struct LifcLayer* layer, uint32_t* state, uint32_t r) {
  const struct LifcRing* ring = lifc_rings(layer) + r;
  return state + (ring->at + lifc_place_after(ring, lifc_open_places(state)[r])) / 4;
}

/// Takes a multiple of 8 words.
#if LIFC_DSP
LIFC_ASSEMBLY void lifc_clear(LIFC_ARGUMENT uint32_t* words, LIFC_ARGUMENT uint32_t bytes) {
  __asm__(
      "push {r4, lr}\n add r1, r1, r0\n movs r2, #0\n movs r3, #0\n movs r4, #0\n mov ip, #0\n"
      "1: stm r0!, {r2, r3, r4, ip}\n stm r0!, {r2, r3, r4, ip}\n cmp r0, r1\n bne 1b\n"
      "pop {r4, pc}\n");
}
#else
LIFC_APART void lifc_clear(uint32_t* words, uint32_t bytes) {
  for (const uint32_t* const end = words + bytes / 4; words != end; words += 8)
    words[0] = words[1] = words[2] = words[3] = words[4] = words[5] = words[6] = words[7] = 0;
}
#endif

/// Sets the initial state, with nothing on its way.
LIFC_APART void lifc_layer_reset(const struct LifcLayer* layer, uint32_t* state) {
  lifc_clear(state, layer->state_bytes);
  for (uint32_t s = 0; s < layer->segments; ++s) {
    const struct LifcSegment* segment = lifc_segments(layer) + s;
    // Most neurons start at rest.
    for (uint32_t part = 0; part < 3; ++part) {
      if (part > 0 &&
          !(layer->model.parts & (part == 1 ? lifc_part_current : lifc_part_adaptation)))
        continue;
      const uint32_t word = part == 0   ? lifc_word_initial_voltage
                            : part == 1 ? lifc_word_initial_current
                                        : lifc_word_initial_adaptation;
      if (word >= segment->own_words && lifc_word_of(layer, segment, 0, word) == 0) continue;
      const uint32_t at = part == 0   ? layer->voltages_at
                          : part == 1 ? layer->currents_at
                                      : layer->adaptations_at;
      for (uint32_t i = 0; i < segment->rows * segment->width; ++i)
        state[at / 4 + segment->first + i] = (uint32_t)lifc_word_of(layer, segment, i, word);
    }
  }
}

LIFC_INLINE uint32_t lifc_term(const struct LifcRing* ring, const uint32_t* sums, uint32_t slot) {
  const uint32_t sum =
      ring->is_narrow ? (uint32_t)(int32_t)((const LifcNarrowSum*)sums)[slot] : sums[slot];
  return (uint32_t)((int32_t)(sum << ring->up) >> ring->down);
}

/// Here the neurons' own biases are the final totals, so those that have not begun are taken back.
LIFC_APART void lifc_sum_wrapping(const struct LifcLayer* layer, uint32_t* state) {
  const uint32_t slots = layer->slots;
  uint32_t* const drives = state + layer->drives_at / 4;
  lifc_clear(drives, 4 * slots);
  const uint32_t* bias = (const uint32_t*)lifc_part_of(layer, layer->biases_at);
  for (uint32_t b = 0; b < layer->biases; ++b, bias += 1 + slots) {
    if (((struct LifcLayerState*)state)->step >= bias[0]) continue;
    for (uint32_t i = 0; i < slots; ++i) drives[i] -= bias[1 + i];
  }
  for (uint32_t r = 0; r < layer->rings; ++r) {
    const struct LifcRing ring = lifc_rings(layer)[r];
    const uint32_t* sums = lifc_due_sums(layer, state, r);
#define LIFC_ADD_TERMS                                        \
  for (uint32_t i = 0; i < slots; i += 2) {                   \
    const uint32_t a = drives[i] + lifc_term(&ring, sums, i); \
    drives[i + 1] += lifc_term(&ring, sums, i + 1);           \
    drives[i] = a;                                            \
  }
    if (ring.is_narrow) {  // NOLINT(bugprone-branch-clone): each gets a loop of its own.
      LIFC_ADD_TERMS
    } else {
      LIFC_ADD_TERMS
    }
#undef LIFC_ADD_TERMS
  }
}

/// Here they have none.
LIFC_APART void lifc_sum_exactly(const struct LifcLayer* layer, uint32_t* state) {
  enum { block = 16 };
  for (uint32_t first = 0; first < layer->slots; first += block) {
    int64_t totals[block];
    for (uint32_t i = 0; i < block; ++i) totals[i] = 0;
    const int32_t* bias = lifc_words_at(layer, layer->biases_at);
    for (uint32_t b = 0; b < layer->biases; ++b, bias += 1 + layer->slots) {
      if (((struct LifcLayerState*)state)->step < (uint32_t)bias[0]) continue;
      for (uint32_t i = 0; i < block; ++i) totals[i] += bias[1 + first + i];
    }
    for (uint32_t r = 0; r < layer->rings; ++r) {
      const struct LifcRing ring = lifc_rings(layer)[r];
      const uint32_t* sums = lifc_due_sums(layer, state, r);
      for (uint32_t i = 0; i < block; ++i) totals[i] += (int32_t)lifc_term(&ring, sums, first + i);
    }
    for (uint32_t i = 0; i < block; ++i)
      state[layer->drives_at / 4 + first + i] =
          (uint32_t)lifc_bounded(totals[i], &layer->model.drive);
  }
}

LIFC_APART void lifc_clear_in_turn(const struct LifcLayer* layer, uint32_t* state) {
  struct LifcLayerState* own = (struct LifcLayerState*)state;
  for (uint32_t i = 0; own->phase == layer->clearing_phase && i < layer->neurons; ++i) {
    state[layer->voltages_at / 4 + i] = 0;
    if (layer->model.parts & lifc_part_current) state[layer->currents_at / 4 + i] = 0;
    if (layer->model.parts & lifc_part_adaptation)
      state[layer->adaptations_at / 4 + i] = state[layer->adaptations_at / 4 + layer->neurons + i] =
          0;
  }
  if (++own->phase == layer->clearing_period) own->phase = 0;
}

/// Steps the neurons, writes their events in ascending order, and returns how many there are. `out`
/// has room for one from each.
LIFC_APART uint32_t lifc_layer_step(const struct LifcLayer* layer, uint32_t* state,
                                    struct LifcEvent* out) {
  struct LifcLayerState* own = (struct LifcLayerState*)state;
  struct LifcPass pass = {layer, state, state + layer->drives_at / 4, 1};
  if (layer->summing == lifc_summing_exact) {
    lifc_sum_exactly(layer, state);
  } else if (layer->summing == lifc_summing_wrapping || own->step < layer->steady_step) {
    lifc_sum_wrapping(layer, state);
  } else {
    pass.sums = lifc_due_sums(layer, state, 0);
    pass.gain = 1U << lifc_rings(layer)->up;
  }
  if (LIFC_RARELY(own->step < layer->steady_step)) ++own->step;
  if (LIFC_RARELY(layer->clearing_period != 0)) lifc_clear_in_turn(layer, state);
  struct LifcEvent* end = out;
  const struct LifcSegment* segment = lifc_segments(layer);
  for (uint32_t left = layer->segments; left > 0; --left)
    end = lifc_step_segment(&pass, segment++, end);
  return (uint32_t)(end - out);
}

/// Turns the rings that these LifcTurn bits name.
LIFC_APART void lifc_layer_turn(const struct LifcLayer* layer, uint32_t* state, uint32_t which) {
  const struct LifcRing* ring = lifc_rings(layer);
  uint32_t* open = lifc_open_places(state);
  for (uint32_t left = layer->rings; left > 0; --left, ++ring, ++open) {
    if (!(which & (lifc_turn_others << ring->holds_input))) continue;
    const uint32_t* last = state + (ring->at + *open) / 4;
    *open = lifc_place_after(ring, *open);
    uint32_t* sums = state + (ring->at + *open) / 4;
    if (!(ring->holds_input && (which & lifc_turn_repeating))) {
      lifc_clear(sums, ring->place_bytes);
    } else if (sums != last) {
      for (uint32_t k = 0; k < ring->place_bytes / 4; ++k) sums[k] = last[k];
    }
  }
}

/// Adds weight * value, modulo 2^32, to each sum that some events reach. There is at least one,
/// they ascend, and all are within the projection's sources.
LIFC_APART void lifc_layer_receive(const struct LifcLayer* layer, uint32_t* state,
                                   const struct LifcProjection* projection,
                                   const struct LifcEvent* events, uint32_t count) {
  const uint32_t r = projection->ring;
  uint32_t* sums = state + (lifc_rings(layer)[r].at + lifc_open_places(state)[r]) / 4;
#define LIFC_FORM(form, call)           \
  case form:                            \
    if (LIFC_FORMS >> (form)&1) (call); \
    break;
  switch (projection->form) {
    LIFC_FORM(lifc_form_spike_rows, lifc_add_spike_rows(layer, projection, events, count, sums))
    LIFC_FORM(lifc_form_rows, lifc_add_rows(layer, projection, events, count, sums))
    LIFC_FORM(lifc_form_pairs, lifc_add_pairs(layer, projection, events, count, sums))
    LIFC_FORM(lifc_form_sparse, lifc_add_sparse(layer, projection, events, count, sums))
    LIFC_FORM(lifc_form_convolution, lifc_add_convolution(layer, projection, events, count, sums))
    LIFC_FORM(lifc_form_scatter, lifc_add_scatter(layer, projection, events, count, sums))
    LIFC_FORM(lifc_form_spike_scatter, lifc_scatter_spikes((const struct LifcScatter*)lifc_part_of(
                                                               layer, projection->synapses_at),
                                                           events, count, sums))
    default:
      break;
  }
#undef LIFC_FORM
}
