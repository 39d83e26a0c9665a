#pragma once

#include <cstddef>
#include <vector>

#include "compiler/quantize/context.h"
#include "compiler/quantize/grid.h"

namespace lifc {

/// What one projection asks of the scales of its target's neurons. The vectors are per neuron.
struct Demand {
  WeightGrid grid;
  int min_shift = 0;
  int max_shift = 0;
  /// The largest weight that is not clipped, in the model's units per level of the source.
  /// It is zero for a graded source, whose levels are chosen later.
  std::vector<double> peak;
  /// The largest possible sum, in the model's units.
  std::vector<double> reach;
  /// The expected sum of squared messages, in levels.
  std::vector<double> energy;
};

Demand demand_of(const QuantizeContext& context, std::size_t index);

}  // namespace lifc
