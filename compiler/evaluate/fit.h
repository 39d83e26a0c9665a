#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/base/samples.h"

namespace lifc {

/// How close some values come to those that were wanted, over any number of batches. A sample's
/// steps count as further values of the same outputs.
class Fit {
 public:
  /// Both have one shape, and the width of all earlier ones.
  void add(const Samples<float>& wanted, const Samples<float>& found);
  /// Adds all that another of the same width has seen.
  void add(const Fit& other);

  std::size_t values() const { return rows_ * outputs_.size(); }
  double rmse() const;
  /// The root mean square of what was wanted.
  double signal() const;
  /// The summed magnitude of the errors, as a share of the larger summed magnitude.
  double relative_error() const;

  /// R² about the mean of all values. Absent if they are all equal and were missed.
  std::optional<double> pooled_r2() const;
  /// The mean of each output's R², which is taken as at least `least`. An output that does not
  /// vary has 1 if it was met, and 0 otherwise.
  double mean_r2(double least = -1e300) const;
  /// Returns what the errors of one sample take from `mean_r2`. Requires that it was added.
  double share_lost(const Samples<float>& wanted, const Samples<float>& found,
                    std::size_t sample) const;

 private:
  struct Output {
    double mean = 0;
    /// Sums of squares: about the mean, and of the errors.
    double spread = 0;
    double error = 0;
  };

  std::vector<Output> outputs_;
  std::size_t rows_ = 0;
  double missed_ = 0;
  double wanted_magnitude_ = 0;
  double found_magnitude_ = 0;
};

}  // namespace lifc
