#pragma once

#include <cstddef>
#include <vector>

#include "compiler/quantize/demand.h"

namespace lifc {

struct ScaleProblem {
  /// Per neuron, the largest scale that its ranges allow.
  std::vector<double> caps;
  /// Consecutive runs of this many neurons share a scale.
  std::size_t run = 1;
  /// If not empty, scale * threshold must be one whole number for all neurons.
  std::vector<float> thresholds;
  std::vector<Demand> demands;
  /// Whether to do without positive shifts where that costs little.
  bool avoids_exponents = false;
};

struct ScaleChoice {
  std::vector<double> scales;
  /// Per demand.
  std::vector<int> shifts;
};

/// Searches the shifts for the least expected rounding error, relative to each neuron's range.
ScaleChoice search_shifts(const ScaleProblem& problem);

}  // namespace lifc
