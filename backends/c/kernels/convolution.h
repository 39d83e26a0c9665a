#pragma once

#include "dense.h"

/// A tap of a kernel, and the output for which it reads some input.
struct LifcTap {
  uint32_t index;
  int32_t output;
};

static inline int lifc_is_tap(const struct LifcAxis* axis, struct LifcTap tap) {
  return tap.index < axis->kernel && tap.output >= 0;
}

static inline struct LifcTap lifc_next_tap(const struct LifcAxis* axis, struct LifcTap tap) {
  return (struct LifcTap){tap.index + axis->tap_step, tap.output - (int32_t)axis->output_step};
}

/// Returns the first tap that reads `input`. Later ones have lower outputs.
static inline struct LifcTap lifc_first_tap(const struct LifcAxis* axis, uint32_t input) {
  struct LifcTap tap = {0, -1};
  for (int32_t start = (int32_t)(input + axis->padding); start >= 0 && tap.index < axis->kernel;
       start -= (int32_t)axis->dilation, ++tap.index) {
    if ((uint32_t)start % axis->stride != 0) continue;
    tap.output = (int32_t)((uint32_t)start / axis->stride);
    break;
  }
  while (lifc_is_tap(axis, tap) && (uint32_t)tap.output >= axis->output)
    tap = lifc_next_tap(axis, tap);
  return tap;
}

/// For any geometry, and in the least memory.
LIFC_APART void lifc_add_convolution(const struct LifcLayer* layer,
                                     const struct LifcProjection* projection,
                                     const struct LifcEvent* events, uint32_t count,
                                     uint32_t* sums) {
  const struct LifcConvolution* conv =
      (const struct LifcConvolution*)lifc_part_of(layer, projection->synapses_at);
  const uint32_t bits = projection->weight_bits;
  const struct LifcAxis* rows = &conv->rows;
  const struct LifcAxis* columns = &conv->columns;
  const uint8_t* weights = (const uint8_t*)(conv + 1);
  const uint32_t neurons = layer->neurons;
  const uint32_t input_area = rows->input * columns->input;
  const uint32_t output_area = rows->output * columns->output;
  const uint32_t kernel_area = rows->kernel * columns->kernel;
  const uint32_t kernel_size = conv->group_inputs * kernel_area;
  const uint32_t end_channel = conv->first_channel + conv->channels;
  for (uint32_t e = 0; e < count; ++e) {
    // The layer's channels that belong to the event's group.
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
    const struct LifcTap left = lifc_first_tap(columns, place % columns->input);
    for (struct LifcTap y = lifc_first_tap(rows, place / columns->input); lifc_is_tap(rows, y);
         y = lifc_next_tap(rows, y)) {
      for (struct LifcTap x = left; lifc_is_tap(columns, x); x = lifc_next_tap(columns, x)) {
        uint32_t weight = kernel + y.index * columns->kernel + x.index;
        // A neuron before the layer's first wraps to beyond its last.
        uint32_t target = first * output_area + (uint32_t)y.output * columns->output +
                          (uint32_t)x.output - layer->first_neuron;
        for (uint32_t c = first; c < end; ++c, weight += kernel_size, target += output_area) {
          if (target < neurons) sums[target] += lifc_weight(weights, weight, bits) * value;
        }
      }
    }
  }
}

LIFC_INLINE void lifc_scatter(const struct LifcScatter* conv, const struct LifcEvent* events,
                              uint32_t count, uint32_t* sums, uint32_t bits) {
  const struct LifcReach* rows = (const struct LifcReach*)(conv + 1);
  const struct LifcReach* columns = rows + conv->height;
  const uint8_t* weights = (const uint8_t*)(columns + conv->width);
  for (const struct LifcEvent* const end = events + count; events != end; ++events) {
    const uint32_t line = events->neuron / conv->width;
    const struct LifcReach x = columns[events->neuron % conv->width], y = rows[line % conv->height];
    if (x.count == 0) continue;
    const uint32_t value = (uint32_t)events->value, offsets = x.offsets + y.offsets;
    uint32_t* run = sums + offsets % 65536;
    uint32_t first = line / conv->height * conv->channel_weights + offsets / 65536;
    for (uint32_t left = y.count; left > 0; --left) {
      // Four weights of an odd width may start within a byte.
      const uint8_t* four = weights + (bits % 2 == 0 ? first / 4 * (bits / 2) : 0);
      uint32_t k = bits % 2 == 0 ? 0 : first;
      uint32_t *sum = run, *const stop = run + 4 * x.count;
      do {
        const uint32_t s0 = sum[0], s1 = sum[1], s2 = sum[2], s3 = sum[3];
#define LIFC_LANE(n)                                                                \
  value*(bits == 2 || bits == 4 ? lifc_signed(lifc_word_at(four) >> (n)*bits, bits) \
                                : lifc_weight(four, k + (n), bits))
        const uint32_t t0 = s0 + LIFC_LANE(0), t1 = s1 + LIFC_LANE(1);
        const uint32_t t2 = s2 + LIFC_LANE(2), t3 = s3 + LIFC_LANE(3);
#undef LIFC_LANE
        sum[0] = t0, sum[1] = t1, sum[2] = t2, sum[3] = t3;
        four += bits % 2 == 0 ? bits / 2 : 0;
        k += bits % 2 == 0 ? 0 : 4;
      } while ((sum += 4) != stop);
      if (left == 1) break;
      run += conv->sums_pitch;
      first += conv->weights_pitch;
    }
  }
}

#if LIFC_DSP
// clang-format off
/// Leaves on the stack the events and their end, the width, the height, a channel's weights, the
/// rows, the columns, the weights and the sums. The pitches are in r0 and r1. Label 0 starts an
/// event, and leaves for 9 after the last.
#define LIFC_START_SCATTER \
  "push {r4-r11, lr}\n" \
  "mov r4, r1\n add r5, r1, r2, lsl #3\n mov ip, r3\n" \
  "ldrd r7, r6, [r0]\n ldr r8, [r0, #8]\n" \
  "add r9, r0, #20\n add r10, r9, r7, lsl #3\n add r11, r10, r6, lsl #3\n" \
  "ldrd r0, r1, [r0, #12]\n" \
  "push {r4-r12}\n" \
  "0: ldm sp, {r4-r12}\n cmp r4, r5\n beq 9f\n"
/// Takes the neuron in r2. Leaves the offsets in r4, the weights in r3, the runs in r5 and their
/// fours in r7.
#define LIFC_FIND_RUNS \
  "str r4, [sp]\n" \
  "udiv r3, r2, r6\n mls r2, r3, r6, r2\n" \
  "udiv r4, r3, r7\n mls r3, r4, r7, r3\n" \
  "mla r11, r4, r8, r11\n" \
  "add r9, r9, r3, lsl #3\n ldrd r4, r5, [r9]\n" \
  "add r10, r10, r2, lsl #3\n ldrd r6, r7, [r10]\n" \
  "add r4, r4, r6\n add r3, r11, r4, lsr #16\n"

/// A run of 4, 8 or 12 narrow sums at r2.
#define LIFC_RUN_1 "ldm r2, {r4, r5}\n ldr r10, [r3]\n" LIFC_ADD_BYTES(r4, r5, r10) "stm r2, {r4, r5}\n"
#define LIFC_RUN_2 \
  "ldm r2, {r4-r7}\n ldrd r10, r11, [r3]\n" \
  LIFC_ADD_BYTES(r4, r5, r10) LIFC_ADD_BYTES(r6, r7, r11) "stm r2, {r4-r7}\n"
#define LIFC_RUN_3 \
  "ldm r2, {r4-r9}\n ldm r3, {r10, r11, lr}\n" \
  LIFC_ADD_BYTES(r4, r5, r10) LIFC_ADD_BYTES(r6, r7, r11) LIFC_ADD_BYTES(r8, r9, lr) \
  "stm r2, {r4-r9}\n"
#define LIFC_NEXT_RUN "add r2, r2, r0\n add r3, r3, r1\n"
/// The label FR takes R runs of F fours.
#define LIFC_RUNS(fours, run) \
  #fours "7:" run LIFC_NEXT_RUN #fours "6:" run LIFC_NEXT_RUN #fours "5:" run LIFC_NEXT_RUN \
  #fours "4:" run LIFC_NEXT_RUN #fours "3:" run LIFC_NEXT_RUN #fours "2:" run LIFC_NEXT_RUN \
  #fours "1:" run "b 0b\n"
#define LIFC_ENTRY(label) ".hword (" label "f - 1b) / 2\n"
#define LIFC_ENTRIES(runs) \
  LIFC_ENTRY("8") LIFC_ENTRY("1" #runs) LIFC_ENTRY("2" #runs) LIFC_ENTRY("3" #runs)

LIFC_ASSEMBLY void lifc_scatter_spikes(LIFC_ARGUMENT const struct LifcScatter* conv,
                                       LIFC_ARGUMENT const struct LifcEvent* events,
                                       LIFC_ARGUMENT uint32_t count, LIFC_ARGUMENT uint32_t* sums) {
  __asm__(
      LIFC_START_SCATTER
      "ldr r2, [r4], #8\n"
      LIFC_FIND_RUNS
      "uxtah r2, ip, r4\n"
      "orr r6, r5, r7, lsl #1\n cmp r6, #7\n bhi 2f\n"
      "3: add r6, r7, r5, lsl #2\n"
      "tbh [pc, r6, lsl #1]\n"
      "1:" LIFC_ENTRY("8") LIFC_ENTRY("8") LIFC_ENTRY("8") LIFC_ENTRY("8")
      LIFC_ENTRIES(1) LIFC_ENTRIES(2) LIFC_ENTRIES(3) LIFC_ENTRIES(4)
      LIFC_ENTRIES(5) LIFC_ENTRIES(6) LIFC_ENTRIES(7)
      "9: add sp, #36\n"
      "pop {r4-r11, pc}\n"
      // Longer runs go in strips of twelve.
      "2: cmp r5, #0\n beq 0b\n"
      "cmp r7, #3\n bls 5f\n"
      "4: push {r2, r3, r5, r7}\n mov ip, r5\n"
      "6:" LIFC_RUN_3 LIFC_NEXT_RUN "subs ip, ip, #1\n bne 6b\n"
      "pop {r2, r3, r5, r7}\n"
      "adds r2, #24\n adds r3, #12\n subs r7, #3\n"
      "cmp r7, #3\n bhi 4b\n"
      "5: cmp r5, #7\n bls 3b\n"
      // What is left of more than seven runs goes in strips of four.
      "7: subs r7, #1\n bmi 0b\n"
      "push {r2, r3, r5}\n mov ip, r5\n"
      "6:" LIFC_RUN_1 LIFC_NEXT_RUN "subs ip, ip, #1\n bne 6b\n"
      "pop {r2, r3, r5}\n adds r2, #8\n adds r3, #4\n b 7b\n"
      "8: b 0b\n"
      LIFC_RUNS(1, LIFC_RUN_1) LIFC_RUNS(2, LIFC_RUN_2) LIFC_RUNS(3, LIFC_RUN_3));
}

/// For weights of 8 bits and messages that fit 16.
LIFC_ASSEMBLY void lifc_scatter_halves(LIFC_ARGUMENT const struct LifcScatter* conv,
                                       LIFC_ARGUMENT const struct LifcEvent* events,
                                       LIFC_ARGUMENT uint32_t count, LIFC_ARGUMENT uint32_t* sums) {
  __asm__(
      LIFC_START_SCATTER
      "ldrd r2, lr, [r4], #8\n"
      LIFC_FIND_RUNS
      "uxth r4, r4\n add r2, ip, r4, lsl #2\n"
      "mul r4, r5, r7\n cmp r4, #0\n"
      "beq 0b\n"
      "mov ip, r5\n mov r11, r7\n"
      "1: add r10, r3, r11, lsl #2\n"
      "2: ldr r8, [r3], #4\n"
      "ldm r2, {r4-r7}\n"
      "sxtb16 r9, r8, ror #8\n sxtb16 r8, r8\n"
      "smlabb r4, r8, lr, r4\n smlabb r5, r9, lr, r5\n"
      "smlatb r6, r8, lr, r6\n smlatb r7, r9, lr, r7\n"
      "stm r2!, {r4-r7}\n"
      "cmp r3, r10\n bne 2b\n"
      "subs ip, ip, #1\n beq 0b\n"
      "sub r4, r0, r11, lsl #2\n add r2, r2, r4, lsl #2\n"
      "sub r3, r3, r11, lsl #2\n add r3, r3, r1\n"
      "b 1b\n"
      "9: add sp, #36\n"
      "pop {r4-r11, pc}\n");
}
// clang-format on
#else
LIFC_APART void lifc_scatter_spikes(const struct LifcScatter* conv, const struct LifcEvent* events,
                                    uint32_t count, uint32_t* sums) {
  const struct LifcReach* rows = (const struct LifcReach*)(conv + 1);
  const struct LifcReach* columns = rows + conv->height;
  const uint8_t* weights = (const uint8_t*)(columns + conv->width);
  for (const struct LifcEvent* const end = events + count; events != end; ++events) {
    const uint32_t line = events->neuron / conv->width;
    const struct LifcReach x = columns[events->neuron % conv->width], y = rows[line % conv->height];
    const uint32_t offsets = x.offsets + y.offsets;
    for (uint32_t r = 0; r < y.count && x.count > 0; ++r) {
      uint32_t* sum = sums + (offsets % 65536 + r * conv->sums_pitch) / 4;
      const uint8_t* four = weights + line / conv->height * conv->channel_weights +
                            offsets / 65536 + r * conv->weights_pitch;
      for (uint32_t k = 0; k < x.count; ++k, sum += 2, four += 4) {
        LifcNarrowSum* narrow = (LifcNarrowSum*)sum;
        narrow[0] = (int16_t)(narrow[0] + (int8_t)four[0]);
        narrow[1] = (int16_t)(narrow[1] + (int8_t)four[2]);
        narrow[2] = (int16_t)(narrow[2] + (int8_t)four[1]);
        narrow[3] = (int16_t)(narrow[3] + (int8_t)four[3]);
      }
    }
  }
}
#endif

LIFC_APART void lifc_add_scatter(const struct LifcLayer* layer,
                                 const struct LifcProjection* projection,
                                 const struct LifcEvent* events, uint32_t count, uint32_t* sums) {
  const struct LifcScatter* conv =
      (const struct LifcScatter*)lifc_part_of(layer, projection->synapses_at);
  const uint32_t bits = projection->weight_bits;
#if LIFC_DSP
  if (bits == 8 && projection->count != 0) {
    lifc_scatter_halves(conv, events, count, sums);
    return;
  }
#endif
  if (bits == 8) {
    lifc_scatter(conv, events, count, sums, 8);
  } else if (bits == 4) {
    lifc_scatter(conv, events, count, sums, 4);
  } else if (bits == 16) {
    lifc_scatter(conv, events, count, sums, 16);
  } else {
    lifc_scatter(conv, events, count, sums, bits);
  }
}
