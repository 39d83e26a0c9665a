#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/engine/engine.h"
#include "runtime/program/neuron_ranges.h"
#include "runtime/program/program.h"

namespace lifc {

/// The extremes that data gave one population. Each range includes zero. They are worked out from
/// the state that steps leave, so they are exact only without overflows.
struct StateRanges {
  Range drive;
  /// Without a current stage: the shifted drive.
  Range current;
  /// Before a reset, and after it.
  Range voltage;
  std::uint64_t overflows = 0;
  /// It has the voltage's bounds.
  Range adaptation;
};

/// Returns the largest share of its bounds that a value in the range takes up.
double share_of_bounds(Range range, const Bounds& bounds);
/// Returns the largest such share of the drive and the states.
double share_of_bounds(const StateRanges& ranges, const Population& population);

/// Runs samples, and keeps only their extremes.
class RangeObserver {
 public:
  /// `watched` says for each population whether to observe it.
  RangeObserver(const Program& program, const std::vector<bool>& watched);

  void add(const Samples<std::int32_t>& levels, std::size_t threads);

  /// One per population.
  const std::vector<StateRanges>& ranges() const { return ranges_; }

 private:
  Program probed_;
  Engine engine_;
  Recording recording_;
  std::size_t step_values_ = 1;
  std::vector<StateRanges> ranges_;
};

}  // namespace lifc
