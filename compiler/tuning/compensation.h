#pragma once

#include <vector>

#include "models/network/symbolic.h"

namespace lifc {

/// A neuron in units of its threshold.
using UnitNeuron = NeuronConstants<double>;
using UnitTrains = TrainTable<double, std::uint64_t>;

/// Requires at most 64 steps.
inline UnitTrains unit_trains(const UnitNeuron& neuron, std::size_t steps) {
  // Breakpoints that coincide in exact arithmetic differ by less than this in floating point.
  return train_table<std::uint64_t>(neuron, steps, 1e-12);
}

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
/// A train that is off by several spikes counts by their square, as it does in the output's error.
double mismatch(const UnitTrains& wanted, const UnitTrains& table, const Compensation& compensation,
                const DriveDistribution& drives);

/// Searches for the compensation with the least differing share.
Compensation best_compensation(const UnitTrains& wanted, const UnitTrains& table,
                               const DriveDistribution& drives);

}  // namespace lifc
