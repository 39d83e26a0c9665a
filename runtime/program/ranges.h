#pragma once

#include <vector>

#include "runtime/program/program.h"

namespace lifc {

/// What some input within the program's range might do to a population.
struct OverflowRisk {
  /// Whether a value might leave its bounds, or a sum wrap. If not, that is proven.
  bool may_overflow = false;
  /// The projections onto it whose sums might wrap, which a run does not count.
  std::vector<const Projection*> wrapping;
};

/// Returns an entry per population of a valid program, for any input, constant or not. It takes one
/// pass over the synapses, and a bounded number more over those that carry graded values.
std::vector<OverflowRisk> overflow_risks(const Program& program);

/// Whether a source's messages have a range that nothing in the network can widen.
bool has_fixed_range(const Program& program, std::size_t source);

}  // namespace lifc
