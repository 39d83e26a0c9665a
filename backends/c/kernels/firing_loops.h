#pragma once

// The fast loops of neurons that fire, in assembly. Two neurons share each load and store.

#include "instructions.h"
#include "records.h"

#if LIFC_DSP
/// A loop's arguments. Its leaks are doubled, so that one SMLAL applies each.
struct LifcRun {
  // These go to the stack.
  /// Plus the address of two voltages in words, their neurons.
  uint32_t origins[2];
  /// The reset value, or what the threshold is above the highest potential that does not fire.
  int32_t reset;
  uint32_t row_bytes;
  const int32_t* end;
  uint32_t gap_bytes;
  uint32_t gain, current_leak, voltage_leak;
  // These go to r0 to r3, r5, r6, r9 and r11.
  const int32_t* own;
  const void* sums;
  int32_t* voltages;
  struct LifcEvent* out;
  uint32_t leak;
  uintptr_t gain_or_currents;
  int32_t quiet;
  uint32_t stride_bytes;
};

// The first neuron has its voltage in r8, its highest quiet potential in r9 and its inflow in ip.
// The second has r10, r11 (or r9 again) and lr.
// clang-format off
#define LIFC_DECAY(state) "asr r7, " #state ", #31\n smlal r7, " #state ", " #state ", r5\n"
#define LIFC_KEEP(state)
#define LIFC_LEAK_OF_r8 "ldr r5, [r0, #-16]\n"
#define LIFC_LEAK_OF_r10 "ldr r5, [r0, #-4]\n"
#define LIFC_OWN_DECAY(state) LIFC_LEAK_OF_##state "add r5, r5, r5\n" LIFC_DECAY(state)

// Each kind leaves the inflows of two neurons, or that of the second alone.
#define LIFC_TWO_ALIKE(load) \
  "ldrd r8, r10, [r0], #8\n" #load " ip, [r1]\n" #load " lr, [r1, r11]\n add r1, r1, r11, lsl #1\n" \
  "mla ip, ip, r6, r8\n mla lr, lr, r6, r10\n"
#define LIFC_ONE_ALIKE(load) \
  "ldr r10, [r0], #4\n" #load " lr, [r1]\n add r1, r1, r11\n mla lr, lr, r6, r10\n"
#define LIFC_TWO_PAIRS(gain) \
  "ldm r0!, {r8-r11}\n ldrd ip, lr, [r1], #8\n" \
  "mla ip, ip, " #gain ", r8\n mla lr, lr, " #gain ", r10\n"
#define LIFC_ONE_PAIRS(gain) \
  "ldrd r10, r11, [r0], #8\n ldr lr, [r1], #4\n mla lr, lr, " #gain ", r10\n"
#define LIFC_TWO_TRIPLES(gain) \
  "ldrd r8, r9, [r0], #12\n ldrd ip, lr, [r1], #8\n mla ip, ip, " #gain ", r8\n" \
  "ldrd r10, r11, [r0], #12\n mla lr, lr, " #gain ", r10\n"
#define LIFC_ONE_TRIPLES(gain) LIFC_ONE_PAIRS(gain) "adds r0, #4\n"
#define LIFC_TWO_CURRENTS(gain) \
  "ldrd r7, r5, [sp, #24]\n" LIFC_TWO_PAIRS(gain) "ldrd r8, r10, [r6]\n" \
  LIFC_DECAY(r8) "qadd ip, r8, ip\n" LIFC_DECAY(r10) "qadd lr, r10, lr\n" \
  "strd ip, lr, [r6], #8\n ldr r5, [sp, #32]\n"
#define LIFC_ONE_CURRENTS(gain) \
  "ldrd r7, r5, [sp, #24]\n" LIFC_ONE_PAIRS(gain) "ldr r10, [r6]\n" \
  LIFC_DECAY(r10) "qadd lr, r10, lr\n str lr, [r6], #4\n ldr r5, [sp, #32]\n"

// Each rule has what it does before a step, when that finds a spike owed, and after a spike.
#define LIFC_SUBTRACT(v, quiet) "ldr r7, [sp, #8]\n add r7, r7, " #quiet "\n qsub " #v ", " #v ", r7\n"
#define LIFC_BEFORE_0(n, v, quiet)
#define LIFC_OWED_0(n, v, quiet, inflow, decay)
#define LIFC_AFTER_0(v, quiet) LIFC_SUBTRACT(v, quiet)
#define LIFC_BEFORE_1(n, v, quiet) "cmp " #v ", " #quiet "\n bgt " #n "3f\n"
#define LIFC_OWED_1(n, v, quiet, inflow, decay) \
  #n "3:" decay(v) "qadd " #v ", " #v ", " #inflow "\n" LIFC_SUBTRACT(v, quiet) \
  "cmp " #v ", " #quiet "\n ble " #n "1b\n"
#define LIFC_AFTER_1(v, quiet)
#define LIFC_BEFORE_2(n, v, quiet)
#define LIFC_OWED_2(n, v, quiet, inflow, decay)
#define LIFC_AFTER_2(v, quiet) "ldr " #v ", [sp, #8]\n"

#define LIFC_STEP(n, rule, v, quiet, inflow, decay) \
  LIFC_BEFORE_##rule(n, v, quiet) decay(v) "qadd " #v ", " #v ", " #inflow "\n" \
  "cmp " #v ", " #quiet "\n bgt " #n "2f\n" #n "1:"
#define LIFC_SPIKE(n, rule, v, quiet, inflow, decay) \
  LIFC_OWED_##rule(n, v, quiet, inflow, decay) \
  #n "2: ldr r7, [sp, #4 * " #n " - 4]\n add r7, r7, r2, lsr #2\n mov " #inflow ", #1\n" \
  "stm r3!, {r7, " #inflow "}\n" LIFC_AFTER_##rule(v, quiet) "b " #n "1b\n"

/// An odd row starts with a second neuron, and writes the word before it back unchanged.
#define LIFC_FIRING_LOOP(name, rule, decay, kind, how, quiet) \
  LIFC_ASSEMBLY struct LifcEvent* name(LIFC_ARGUMENT const struct LifcRun* run) { \
    __asm__( \
        "push {r4-r11, lr}\n ldm r0!, {r4-r12}\n push {r4-r12}\n" \
        "ldm r0, {r0-r3, r5, r6, r9, r11}\n" \
        "0: ldr r7, [sp, #12]\n adds r4, r2, r7\n lsls r7, r7, #30\n bcs 3f\n" \
        "1:" LIFC_TWO_##kind(how) "ldrd r8, r10, [r2]\n" \
        LIFC_STEP(1, rule, r8, r9, ip, decay) \
        "2:" LIFC_STEP(2, rule, r10, quiet, lr, decay) \
        "strd r8, r10, [r2], #8\n cmp r2, r4\n bne 1b\n" \
        "ldrd r7, r8, [sp, #16]\n add r1, r1, r8\n cmp r2, r7\n bne 0b\n" \
        "mov r0, r3\n add sp, #36\n pop {r4-r11, pc}\n" \
        "3:" LIFC_ONE_##kind(how) "ldrd r8, r10, [r2, #-4]!\n b 2b\n" \
        LIFC_SPIKE(1, rule, r8, r9, ip, decay) \
        LIFC_SPIKE(2, rule, r10, quiet, lr, decay)); \
  }
#define LIFC_FIRING_LOOPS(name, ...) \
  LIFC_FIRING_LOOP(name##_0, 0, __VA_ARGS__) \
  LIFC_FIRING_LOOP(name##_1, 1, __VA_ARGS__) \
  LIFC_FIRING_LOOP(name##_2, 2, __VA_ARGS__)

LIFC_FIRING_LOOPS(lifc_fire_alike, LIFC_DECAY, ALIKE, ldr, r9)
LIFC_FIRING_LOOPS(lifc_fire_narrow, LIFC_DECAY, ALIKE, ldrsh, r9)
LIFC_FIRING_LOOPS(lifc_fire_alike_without_leak, LIFC_KEEP, ALIKE, ldr, r9)
LIFC_FIRING_LOOPS(lifc_fire_narrow_without_leak, LIFC_KEEP, ALIKE, ldrsh, r9)
LIFC_FIRING_LOOPS(lifc_fire_pairs, LIFC_DECAY, PAIRS, r6, r11)
LIFC_FIRING_LOOPS(lifc_fire_currents, LIFC_DECAY, CURRENTS, r7, r11)
LIFC_FIRING_LOOPS(lifc_fire_pairs_without_leak, LIFC_KEEP, PAIRS, r6, r11)
LIFC_FIRING_LOOPS(lifc_fire_triples, LIFC_OWN_DECAY, TRIPLES, r6, r11)
// clang-format on

/// Takes a constant LifcLoop of a rule that fires.
LIFC_INLINE struct LifcEvent* lifc_run(uint32_t loop, const struct LifcRun* run) {
#define LIFC_RULES(kind, name) \
  if (loop / 4 == (kind) / 4)  \
    return loop % 4 == 0 ? name##_0(run) : loop % 4 == 1 ? name##_1(run) : name##_2(run);
  LIFC_RULES(lifc_loop_alike, lifc_fire_alike)
  LIFC_RULES(lifc_loop_variant, lifc_fire_narrow)
  LIFC_RULES(lifc_loop_no_leak, lifc_fire_alike_without_leak)
  LIFC_RULES(lifc_loop_no_leak + lifc_loop_variant, lifc_fire_narrow_without_leak)
  LIFC_RULES(lifc_loop_pairs, lifc_fire_pairs)
  LIFC_RULES(lifc_loop_pairs + lifc_loop_variant, lifc_fire_currents)
  LIFC_RULES(lifc_loop_pairs + lifc_loop_no_leak, lifc_fire_pairs_without_leak)
  LIFC_RULES(lifc_loop_triples, lifc_fire_triples)
#undef LIFC_RULES
  return run->out;
}
#endif
