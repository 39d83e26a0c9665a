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

/// The share of drives below each value, in units of the threshold.
class DriveDistribution {
 public:
  /// A little weight is spread evenly over 0 to 1.25, which is all there is without drives.
  explicit DriveDistribution(const std::vector<float>& drives);

  double below(double drive) const;

 private:
  std::vector<double> cumulative_;
};

/// Gives a neuron the threshold `factor` in place of 1, and `bias` more drive.
struct Compensation {
  double factor = 1;
  double bias = 0;
};

/// Returns the share of drives on which the compensated neuron's train differs from the wanted one.
double differing_share(const TrainTable& wanted, const TrainTable& table,
                       const Compensation& compensation, const DriveDistribution& drives);

/// Searches for the compensation with the least differing share.
Compensation best_compensation(const TrainTable& wanted, const TrainTable& table,
                               const DriveDistribution& drives);

}  // namespace lifc
