#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "runtime/program/program.h"

namespace lifc {

/// The quick way to round input that needs no remark. Writes rint(value * levels_per_unit), with
/// the product taken in double, and returns the largest level, where -1 - level stands for a
/// negative one. Returns nothing, and leaves `levels` unusable, if a level is outside the input's
/// range or a product is further than `tolerance` from its level. Every CPU gives the same answer.
/// Requires an input with one scale.
std::optional<std::int32_t> round_input(const Input& input, std::span<const float> values,
                                        std::optional<double> tolerance, std::int32_t* levels);

/// Returns the sum of the magnitudes, which must be below 2^31.
double total_magnitude(std::span<const std::int32_t> levels);

}  // namespace lifc
