#pragma once

// The instructions that the kernels are built from, each with a portable twin.

#include <stdint.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "lifc's tables are little-endian"
#endif

// Define LIFC_PORTABLE to do without the DSP instructions of a Cortex-M4, M7 or M33.
#if defined(__GNUC__) && defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && \
    defined(__ARM_FEATURE_IDIV) && defined(__ARM_FEATURE_UNALIGNED) && !defined(LIFC_PORTABLE)
#define LIFC_DSP 1
#else
#define LIFC_DSP 0
#endif

// A program that needs only some loops and forms defines these as sets of bits.
#ifndef LIFC_LOOPS
#define LIFC_LOOPS UINT64_MAX
#define LIFC_FORMS UINT32_MAX
#endif

#ifdef __GNUC__
#define LIFC_INLINE static inline __attribute__((always_inline, unused))
#define LIFC_APART static __attribute__((noinline, unused))
/// A function in assembly, whose speed is then the same at any level of optimisation.
#define LIFC_ASSEMBLY static __attribute__((naked, noinline, unused))
#define LIFC_ARGUMENT __attribute__((unused))
#define LIFC_RARELY(condition) __builtin_expect((condition), 0)
typedef int16_t __attribute__((may_alias)) LifcNarrowSum;
#else
#define LIFC_INLINE static inline
#define LIFC_APART static
#define LIFC_RARELY(condition) (condition)
typedef int16_t LifcNarrowSum;
#endif

LIFC_INLINE int32_t lifc_saturated(int64_t sum) {
  return sum == (int32_t)sum ? (int32_t)sum : sum < 0 ? INT32_MIN : INT32_MAX;
}

LIFC_INLINE int32_t lifc_add(int32_t a, int32_t b) {
#if LIFC_DSP
  __asm__("qadd %0, %1, %2" : "=r"(a) : "r"(a), "r"(b));
  return a;
#else
  return lifc_saturated((int64_t)a + b);
#endif
}

LIFC_INLINE int32_t lifc_subtract(int32_t a, int32_t b) {
#if LIFC_DSP
  __asm__("qsub %0, %1, %2" : "=r"(a) : "r"(a), "r"(b));
  return a;
#else
  return lifc_saturated((int64_t)a - b);
#endif
}

/// Returns state * (1 + leak / 2^31), rounded toward zero.
LIFC_INLINE int32_t lifc_leak(int32_t state, int32_t leak) {
#if LIFC_DSP
  // A low word of ones rounds a negative state up.
  int32_t low = state >> 31, high = state;
  __asm__("smlal %0, %1, %2, %3\n\tsmlal %0, %1, %2, %3"
          : "+&r"(low), "+&r"(high)
          : "r"(state), "r"(leak));
  return high;
#else
  return (int32_t)(state + (((int64_t)state * leak + (state < 0 ? INT32_MAX : 0)) >> 31));
#endif
}

/// Reads a word at any address. Compilers make one load of this where the core allows it.
LIFC_INLINE uint32_t lifc_word_at(const uint8_t* bytes) {
  return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/// Returns a word whose low 25 bits are those from `bit` on.
LIFC_INLINE uint32_t lifc_bits_at(const uint8_t* packed, uint32_t bit) {
  return lifc_word_at(packed + bit / 8) >> bit % 8;
}

/// Extends the sign of the low `bits` bits. The result is unsigned, so that its products may wrap.
LIFC_INLINE uint32_t lifc_signed(uint32_t word, uint32_t bits) {
  return (uint32_t)((int32_t)(word << (32 - bits)) >> (32 - bits));
}

/// Returns the k-th weight.
LIFC_INLINE uint32_t lifc_weight(const uint8_t* packed, uint32_t k, uint32_t bits) {
  if (bits == 8) return (uint32_t)(int32_t)(int8_t)packed[k];
  if (bits == 16) return (uint32_t)(int32_t)(int16_t)(packed[2 * k] | packed[2 * k + 1] << 8);
  return lifc_signed(lifc_bits_at(packed, k * bits), bits);
}
