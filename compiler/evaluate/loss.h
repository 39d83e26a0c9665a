#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "compiler/evaluate/fit.h"
#include "compiler/evaluate/readout.h"

namespace lifc {

enum class Severity { sound, clear_loss, ruinous };

/// What fixed point changes in a network's output, over any number of batches.
class Loss {
 public:
  Loss() = default;
  explicit Loss(const Readout& readout);

  void add(const Outputs& in_float, const Outputs& in_fixed);

  std::size_t samples() const { return samples_; }
  /// Samples on which both predict the same class, and their share unless there is one output.
  std::size_t agreeing() const { return agreeing_; }
  std::optional<double> agreement() const;
  /// Over all decoded values.
  const Fit& fit() const { return fit_; }
  /// What `severity` goes by. A spike that comes a step late loses little, so a raster of spikes
  /// counts by its sums.
  const Fit& judged() const { return sums_spikes_ ? sums_ : fit_; }
  Severity severity() const;
  /// Such as "R² against float is 0.31, and the output is off by 42%".
  std::string text() const;

 private:
  /// Absent where it says nothing.
  std::optional<double> judged_r2() const;

  bool has_classes_ = true;
  bool reads_spikes_ = true;
  bool sums_spikes_ = false;
  std::size_t samples_ = 0;
  std::size_t agreeing_ = 0;
  Fit fit_;
  Fit sums_;
};

}  // namespace lifc
