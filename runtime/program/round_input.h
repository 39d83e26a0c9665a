#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/program/program.h"

namespace lifc {

struct RoundedInput {
  /// Whether any value is NaN or outside the input's range.
  bool outside = false;
  /// The largest level, where -1 - level stands for a negative one.
  std::int32_t largest_level = 0;
  /// Values further than 0.05 from a whole level.
  std::size_t between_levels = 0;
};

/// Writes clamp(rint(value * levels_per_unit), min, max) for each value, with the product taken in
/// double, as the emitted scripts do. Every CPU gives the same levels.
RoundedInput round_input(const Input& input, std::span<const float> values, std::int32_t* levels);

}  // namespace lifc
