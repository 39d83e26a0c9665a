#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/program/vocabulary.h"

namespace lifc {

/// A neuron in units of its threshold.
struct UnitNeuron {
  double current_decay = 0;
  double voltage_decay = 0;
  double leak = 0;
  double initial_voltage = 0;
  double reset_value = 0;
  Reset reset = Reset::subtract;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 mistakes the comparison with 0.
  auto operator<=>(const UnitNeuron&) const = default;
};

/// A neuron's spike train as a step function of its constant drive. It has at most T(T+1)/2
/// breakpoints in T steps (Lemma 4.2 of "Time to Spike?").
struct TrainTable {
  /// Ascending.
  std::vector<double> breakpoints;
  /// Before the first breakpoint, and from each on. Bit t is the spike in step t.
  std::vector<std::uint64_t> trains;
};

/// Requires at most 64 steps.
TrainTable train_table(const UnitNeuron& neuron, std::size_t steps);

}  // namespace lifc
