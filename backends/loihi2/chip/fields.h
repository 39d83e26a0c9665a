#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/program/program.h"

// How a program's values map onto the fields of Lava's processes.

namespace lifc::loihi2 {

/// A population without firing is a GradedReluVec; every other is a LIFReset, or in a
/// continuous program a LIF.
inline bool is_relay(const Population& population) { return !population.firing; }

enum class SignMode { mixed, excitatory, inhibitory };

inline SignMode sign_mode(const std::vector<std::int16_t>& weights) {
  if (std::ranges::all_of(weights, [](int weight) { return weight >= 0; }))
    return SignMode::excitatory;
  if (std::ranges::all_of(weights, [](int weight) { return weight <= 0; }))
    return SignMode::inhibitory;
  return SignMode::mixed;
}

/// Returns the least exponent, from 0 to 7, at which every bias is a whole 13-bit mantissa.
inline std::optional<int> bias_exponent(const std::vector<std::int32_t>& biases) {
  for (int exponent = 0; exponent <= 7; ++exponent) {
    const auto fits = [&](std::int32_t bias) {
      return bias % (1 << exponent) == 0 && -4096 <= bias >> exponent && bias >> exponent <= 4095;
    };
    if (std::ranges::all_of(biases, fits)) return exponent;
  }
  return std::nullopt;
}

}  // namespace lifc::loihi2
