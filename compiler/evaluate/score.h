#pragma once

#include <cstddef>
#include <map>
#include <optional>

#include "compiler/evaluate/dataset.h"
#include "compiler/evaluate/fit.h"
#include "compiler/evaluate/readout.h"

namespace lifc {

/// How well outputs meet the labels or real-valued targets of their samples, over any number of
/// batches.
class Score {
 public:
  void add(const Batch& batch, const Outputs& outputs);
  /// Counts the real-valued targets of other steps of the same samples as well.
  void add_earlier_steps(const Score& earlier) { fit_.add(earlier.fit_); }

  /// Absent without labels.
  std::optional<std::size_t> correct() const;
  std::optional<double> accuracy() const;
  /// Absent without real-valued targets.
  std::optional<double> r2() const;
  const Fit& fit() const { return fit_; }
  /// What a limit on the loss applies to: whichever of the two there is.
  std::optional<double> value() const { return labelled_ > 0 ? accuracy() : r2(); }

 private:
  std::size_t labelled_ = 0;
  std::size_t correct_ = 0;
  Fit fit_;
};

/// Notices labels that fit groups of outputs far better than single ones: a population code.
class GroupingCheck {
 public:
  /// Does nothing if the outputs are grouped already.
  explicit GroupingCheck(const Readout& readout);

  /// `outputs` are those of the output node.
  void add(const Batch& batch, const Outputs& outputs);
  /// Throws an error that gives the number of classes.
  void finish() const;

 private:
  std::size_t outputs_;
  std::size_t samples_ = 0;
  /// By each number of groups that the labels still allow, the samples that it gets right.
  std::map<std::size_t, std::size_t> correct_;
  std::map<std::int64_t, std::size_t> labels_;
};

}  // namespace lifc
