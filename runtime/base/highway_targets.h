#pragma once

#include <type_traits>

#include "runtime/base/simd_target.h"

// Precedes Highway wherever it is included. Most kernels keep arrays of vectors of at most 256
// bits.
#ifdef LIFC_WITH_AVX512
#define LIFC_WIDEST_TARGET HWY_AVX3
#else
#define LIFC_WIDEST_TARGET HWY_AVX2
#endif
#define HWY_DISABLED_TARGETS (~(LIFC_WIDEST_TARGET | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_SCALAR))
#define HWY_BROKEN_EMU128 1

/// Gives the version of a function for a `Simd`. Highway's own dispatch needs its library, whose
/// C++ runtime could clash with that of a Python program.
#define LIFC_FOR_SIMD(simd, function)                                                     \
  ::lifc::pick_version((simd), &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX3(function), \
                       HWY_CHOOSE_AVX2(function), HWY_CHOOSE_SSE4(function))
#define LIFC_DISPATCH(function) LIFC_FOR_SIMD(::lifc::usual_simd().load(), function)

namespace lifc {

/// A version is null if it is not compiled.
template <class Function>
Function pick_version(Simd target, Function baseline, std::type_identity_t<Function> avx512,
                      std::type_identity_t<Function> avx2, std::type_identity_t<Function> sse4) {
  if (target == Simd::avx512 && avx512 != nullptr) return avx512;
  if (target <= Simd::avx2 && avx2 != nullptr) return avx2;
  return target <= Simd::sse4 && sse4 != nullptr ? sse4 : baseline;
}

}  // namespace lifc
