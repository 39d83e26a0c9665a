#pragma once

#include <vector>

#include "compiler/tuning/train_table.h"

namespace lifc {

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
double mismatch(const TrainTable& wanted, const TrainTable& table, const Compensation& compensation,
                const DriveDistribution& drives);

/// Searches for the compensation with the least differing share.
Compensation best_compensation(const TrainTable& wanted, const TrainTable& table,
                               const DriveDistribution& drives);

}  // namespace lifc
