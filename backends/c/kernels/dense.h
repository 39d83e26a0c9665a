#pragma once

// Dense weights. Each kernel keeps the sums of a few neurons in registers while it passes over all
// the events.

#include "instructions.h"
#include "records.h"

/// Where some events add to a few neighbouring sums.
struct LifcTile {
  const struct LifcEvent* events;
  const struct LifcEvent* end;
  uint32_t row_bytes;
  uint32_t gain;
};

/// Two neighbouring sources, and their messages as the halves of a word.
struct LifcPair {
  uint32_t weights_at;
  uint32_t values;
};

/// Sums 16 weights of each row in the halves of eight words, as magnitudes above the least weight.
LIFC_INLINE void lifc_spike_tile(const struct LifcTile* tile, const uint8_t* weights,
                                 uint32_t* sums, uint32_t bits) {
  const uint32_t lanes = 16 / bits, half = 1U << (bits - 1), mask = (2 * half - 1) * 0x10001;
  const uint32_t signs = UINT32_MAX / (2 * half - 1) * half, row_bytes = tile->row_bytes;
  uint32_t s[8];
  s[0] = s[1] = s[2] = s[3] = s[4] = s[5] = s[6] = s[7] = 0;
  for (const struct LifcEvent *event = tile->events, *end = tile->end; event != end; ++event) {
    const uint8_t* row = weights + event->neuron * row_bytes;
#define LIFC_LANE(k) \
  s[k] += (lifc_word_at(row + (k) / lanes * 4) ^ signs) >> (k) % lanes * bits & mask;
    LIFC_LANE(0)
    LIFC_LANE(1) LIFC_LANE(2) LIFC_LANE(3) LIFC_LANE(4) LIFC_LANE(5) LIFC_LANE(6) LIFC_LANE(7)
#undef LIFC_LANE
  }
  const uint32_t least = half * (uint32_t)(tile->end - tile->events), gain = tile->gain;
#define LIFC_LANE(k)                                                \
  sums[(k) + (k) / lanes * lanes] += (s[k] % 65536 - least) * gain; \
  sums[(k) + (k) / lanes * lanes + lanes] += (s[k] / 65536 - least) * gain;
  LIFC_LANE(0)
  LIFC_LANE(1) LIFC_LANE(2) LIFC_LANE(3) LIFC_LANE(4) LIFC_LANE(5) LIFC_LANE(6) LIFC_LANE(7)
#undef LIFC_LANE
}

#if LIFC_DSP
// clang-format off
/// SXTAB16 adds two signed bytes to the halves of a word.
#define LIFC_ADD_BYTES(even, odd, word) \
  "sxtab16 " #even ", " #even ", " #word "\n sxtab16 " #odd ", " #odd ", " #word ", ror #8\n"
#define LIFC_ZERO_SUMS \
  "movs r4, #0\n movs r5, #0\n movs r6, #0\n movs r7, #0\n" \
  "mov r8, #0\n mov r9, #0\n mov r10, #0\n mov r11, #0\n"
#define LIFC_WIDEN(even, odd) \
  "ldm r1, {r2, r3, ip, lr}\n" \
  "smlabb r2, " #even ", r0, r2\n smlabb r3, " #odd ", r0, r3\n" \
  "smlatb ip, " #even ", r0, ip\n smlatb lr, " #odd ", r0, lr\n" \
  "stm r1!, {r2, r3, ip, lr}\n"

#define LIFC_SPIKE_TILE(name, add_more, widen_more) \
  LIFC_ASSEMBLY void name(LIFC_ARGUMENT const struct LifcTile* tile, \
                          LIFC_ARGUMENT const uint8_t* weights, LIFC_ARGUMENT uint32_t* sums) { \
    __asm__( \
        "push {r0, r2, r4-r11, lr}\n mov r2, r1\n ldm r0, {r0, r1, r3}\n" LIFC_ZERO_SUMS \
        "1: ldr ip, [r0], #8\n mla ip, ip, r3, r2\n" \
        "ldr lr, [ip]\n" LIFC_ADD_BYTES(r4, r5, lr) \
        "ldr lr, [ip, #4]\n" LIFC_ADD_BYTES(r6, r7, lr) \
        "ldr lr, [ip, #8]\n" LIFC_ADD_BYTES(r8, r9, lr) add_more \
        "cmp r0, r1\n bne 1b\n pop {r0, r1}\n ldr r0, [r0, #12]\n" \
        LIFC_WIDEN(r4, r5) LIFC_WIDEN(r6, r7) LIFC_WIDEN(r8, r9) widen_more \
        "pop {r4-r11, pc}\n"); \
  }
LIFC_SPIKE_TILE(lifc_spike_tile_of_bytes, "ldr lr, [ip, #12]\n" LIFC_ADD_BYTES(r10, r11, lr),
                LIFC_WIDEN(r10, r11))
LIFC_SPIKE_TILE(lifc_spike_tile_of_twelve, "", "")

/// SMLAD sums two products. The low bytes give one neuron's sum, and the rest of the whole halves
/// is 256 times the next one's.
#define LIFC_MULTIPLY(whole, low, word) \
  "smlad " #whole ", " #word ", r3, " #whole "\n" \
  "sxtb16 " #word ", " #word "\n smlad " #low ", " #word ", r3, " #low "\n"
#define LIFC_TAKE_PAIR \
  "add ip, ip, r2\n" \
  "ldrd r1, lr, [ip]\n" LIFC_MULTIPLY(r4, r5, r1) LIFC_MULTIPLY(r6, r7, lr) \
  "ldrd r1, lr, [ip, #8]\n" LIFC_MULTIPLY(r8, r9, r1) LIFC_MULTIPLY(r10, r11, lr) \
  "ldrd ip, r3, [r0], #8\n"
#define LIFC_SEPARATE(whole, low, first, second) \
  "sub " #whole ", " #whole ", " #low "\n asr " #whole ", " #whole ", #8\n" \
  "mla " #first ", " #low ", r1, " #first "\n mla " #second ", " #whole ", r1, " #second "\n"

/// Two pairs without messages end the list.
LIFC_ASSEMBLY void lifc_pair_tile(LIFC_ARGUMENT const struct LifcPair* pairs,
                                  LIFC_ARGUMENT const uint8_t* weights,
                                  LIFC_ARGUMENT uint32_t* sums, LIFC_ARGUMENT uint32_t gain) {
  __asm__(
      "push {r2-r11, lr}\n"
      "mov r2, r1\n"
      LIFC_ZERO_SUMS
      "ldrd ip, r3, [r0], #8\n"
      "1:" LIFC_TAKE_PAIR LIFC_TAKE_PAIR
      "cmp r3, #0\n"
      "bne 1b\n"
      "pop {r0, r1}\n"
      "ldm r0, {r2, r3, ip, lr}\n"
      LIFC_SEPARATE(r4, r5, r2, r3) LIFC_SEPARATE(r6, r7, ip, lr)
      "stm r0!, {r2, r3, ip, lr}\n"
      "ldm r0, {r2, r3, ip, lr}\n"
      LIFC_SEPARATE(r8, r9, r2, r3) LIFC_SEPARATE(r10, r11, ip, lr)
      "stm r0, {r2, r3, ip, lr}\n"
      "pop {r4-r11, pc}\n");
}
// clang-format on
#else
LIFC_APART void lifc_spike_tile_of_bytes(const struct LifcTile* tile, const uint8_t* weights,
                                         uint32_t* sums) {
  lifc_spike_tile(tile, weights, sums, 8);
}

LIFC_INLINE void lifc_spike_tile_of_twelve(const struct LifcTile* tile, const uint8_t* weights,
                                           uint32_t* sums) {
  lifc_spike_tile_of_bytes(tile, weights, sums);
}

LIFC_APART void lifc_pair_tile(const struct LifcPair* pairs, const uint8_t* weights, uint32_t* sums,
                               uint32_t gain) {
  for (uint32_t k = 0; k < 4; ++k, weights += 4, sums += 2) {
    uint32_t whole = 0, low = 0;
    for (const struct LifcPair* pair = pairs; pair->values != 0; ++pair) {
      const uint8_t* both = weights + pair->weights_at;
      const uint32_t first = lifc_signed(pair->values, 16);
      const uint32_t second = lifc_signed(pair->values >> 16, 16);
      whole += lifc_weight(both, 0, 16) * first + lifc_weight(both, 1, 16) * second;
      low += lifc_weight(both, 0, 8) * first + lifc_weight(both, 2, 8) * second;
    }
    sums[0] += low * gain;
    sums[1] += (uint32_t)((int32_t)(whole - low) >> 8) * gain;
  }
}
#endif

LIFC_APART void lifc_add_spike_rows(const struct LifcLayer* layer,
                                    const struct LifcProjection* projection,
                                    const struct LifcEvent* events, uint32_t count,
                                    uint32_t* sums) {
  const uint32_t bits = projection->weight_bits;
  struct LifcTile tile = {events, events, lifc_row_bytes(layer->neurons, bits), projection->gain};
  // So many bytes fit a half of a word.
  for (uint32_t most = 255; count > 0; count -= most, tile.events = tile.end) {
    if (most > count) most = count;
    tile.end += most;
    const uint8_t* weights = (const uint8_t*)lifc_part_of(layer, projection->synapses_at);
    for (uint32_t i = 0; i < layer->neurons; i += 16, weights += 2 * bits) {
      if (bits == 8 && layer->neurons - i <= 12) {
        lifc_spike_tile_of_twelve(&tile, weights, sums + i);
      } else if (bits == 8) {
        lifc_spike_tile_of_bytes(&tile, weights, sums + i);
      } else if (bits == 4) {
        lifc_spike_tile(&tile, weights, sums + i, 4);
      } else {
        lifc_spike_tile(&tile, weights, sums + i, 2);
      }
    }
  }
}

LIFC_APART void lifc_add_pairs(const struct LifcLayer* layer,
                               const struct LifcProjection* projection,
                               const struct LifcEvent* events, uint32_t count, uint32_t* sums) {
  const uint32_t row_bytes = lifc_row_bytes(layer->neurons, 8);
  struct LifcPair pairs[lifc_most_pairs + 2];
  for (const struct LifcEvent* const last = events + count - 1; events <= last;) {
    struct LifcPair* pair = pairs;
    const struct LifcPair* const full = pairs + projection->count;
    do {
      const uint32_t source = events->neuron, value = (uint16_t)events->value;
      if (events != last && (events[1].neuron ^ source) == 1) {
        pair->weights_at = source * row_bytes;
        pair->values = value | (uint32_t)events[1].value << 16;
        events += 2;
      } else {
        pair->weights_at = (source & ~1U) * row_bytes;
        pair->values = value << source % 2 * 16;
        ++events;
      }
    } while (++pair != full && events <= last);
    pair[0].weights_at = pair[0].values = pair[1].weights_at = pair[1].values = 0;
    const uint8_t* weights = (const uint8_t*)lifc_part_of(layer, projection->synapses_at);
    for (uint32_t i = 0; i < layer->neurons; i += 8, weights += 16)
      lifc_pair_tile(pairs, weights, sums + i, projection->gain);
  }
}

/// Eight weights start on a whole byte, whatever their bits.
LIFC_INLINE void lifc_row_tile(const struct LifcTile* tile, const uint8_t* weights, uint32_t* sums,
                               uint32_t bits) {
  uint32_t s[8];
  s[0] = s[1] = s[2] = s[3] = s[4] = s[5] = s[6] = s[7] = 0;
  for (const struct LifcEvent *event = tile->events, *end = tile->end; event != end; ++event) {
    const uint8_t* row = weights + event->neuron * tile->row_bytes;
    const uint32_t value = (uint32_t)event->value;
#define LIFC_LANE(k)                                                            \
  s[k] += value * (bits <= 4 ? lifc_signed(lifc_word_at(row) >> (k)*bits, bits) \
                             : lifc_weight(row, k, bits));
    LIFC_LANE(0)
    LIFC_LANE(1) LIFC_LANE(2) LIFC_LANE(3) LIFC_LANE(4) LIFC_LANE(5) LIFC_LANE(6) LIFC_LANE(7)
#undef LIFC_LANE
  }
  for (uint32_t k = 0; k < 8; ++k) sums[k] += s[k] * tile->gain;
}

LIFC_APART void lifc_add_rows(const struct LifcLayer* layer,
                              const struct LifcProjection* projection,
                              const struct LifcEvent* events, uint32_t count, uint32_t* sums) {
  const uint32_t bits = projection->weight_bits;
  const struct LifcTile tile = {events, events + count, lifc_row_bytes(layer->neurons, bits),
                                projection->gain};
  const uint8_t* weights = (const uint8_t*)lifc_part_of(layer, projection->synapses_at);
  for (uint32_t i = 0; i < layer->neurons; i += 8, weights += bits) {
#define LIFC_BITS(n)                            \
  case n:                                       \
    lifc_row_tile(&tile, weights, sums + i, n); \
    break;
    switch (bits) {
      LIFC_BITS(2)
      LIFC_BITS(3)
      LIFC_BITS(4)
      LIFC_BITS(5)
      LIFC_BITS(6)
      LIFC_BITS(7)
      LIFC_BITS(8) LIFC_BITS(16) default : lifc_row_tile(&tile, weights, sums + i, bits);
    }
#undef LIFC_BITS
  }
}
