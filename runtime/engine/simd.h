#pragma once

// Precedes Highway in each translation unit that it compiles once per SIMD target. Such a unit
// includes files from kernels/, which therefore have no include guards and no includes.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "runtime/engine/kernels.h"
#include "runtime/engine/weight_layout.h"
#include "runtime/program/transpose.h"

// The kernels keep arrays of vectors of at most 256 bits. SSSE3 lacks 32-bit products.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
