#pragma once

// Precedes Highway in each translation unit that it compiles once per SIMD target. Such a unit
// includes files from kernels/, which therefore have no include guards and no includes.

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "runtime/base/highway_targets.h"
#include "runtime/engine/kernels.h"
#include "runtime/engine/row_sums.h"
#include "runtime/engine/weight_layout.h"
#include "runtime/program/transpose.h"
