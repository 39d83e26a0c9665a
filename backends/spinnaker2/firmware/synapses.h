#pragma once

#include "tables.h"

/// Returns a word whose low `bits` bits are a packed array's field. The widest fields have 26 bits
/// and start on even bits, so every field lies within one load.
static inline uint32_t lifc_field(const uint8_t* packed, uint32_t index, uint32_t bits) {
  const uint32_t bit = index * bits;
  uint32_t word;
  __builtin_memcpy(&word, packed + bit / 8, sizeof word);
  return word >> bit % 8;
}

/// Adds weight * value, modulo 2^32, to the sum of each of the core's neurons that an event
/// reaches.
void lifc_add_events(const struct LifcCore* core, const struct LifcProjection* projection,
                     const struct LifcEvent* events, uint32_t count, uint32_t* sums);
