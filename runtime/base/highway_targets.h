#pragma once

// Precedes Highway wherever it is included. The kernels keep arrays of vectors of at most 256 bits,
// and SSSE3 lacks 32-bit products.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
