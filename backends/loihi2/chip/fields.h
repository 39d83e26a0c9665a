#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/program/program.h"

// How a program's values map onto the fields of Lava's processes.

namespace lifc::loihi2 {

/// A population that fires is a LIFReset, or in a continuous program a LIF. One with `delta` is a
/// SigmaDelta if it sums and otherwise a Delta, and one that only sums is a Sigma. Nothing clears
/// those three.
inline bool is_sigma_delta(const Population& population) {
  return population.delta || (!population.firing && population.voltage.keep[0] != 0);
}

/// Any other is a GradedReluVec.
inline bool is_relay(const Population& population) {
  return !population.firing && !is_sigma_delta(population);
}

/// Whether each sample needs a run of its own.
inline bool is_never_cleared(const Program& program) {
  return !program.steps || std::ranges::any_of(program.populations, is_sigma_delta);
}

/// Lava shifts a sigma-delta neuron's messages by the first, and its threshold by the second.
inline constexpr int delta_message_shift = 6;
inline constexpr int delta_state_shift = 12;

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
