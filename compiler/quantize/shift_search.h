#pragma once

#include <cstddef>
#include <vector>

#include "compiler/quantize/grid.h"

namespace lifc {

/// What one projection asks of the scales of its target's neurons. The vectors are per neuron.
struct Demand {
  WeightGrid grid;
  int min_shift = 0;
  int max_shift = 0;
  /// The largest weight, in the model's units per level of the source.
  std::vector<double> peak;
  /// The largest possible sum, in the model's units.
  std::vector<double> reach;
  /// The expected sum of squared messages, in levels.
  std::vector<double> energy;
};

struct ScaleProblem {
  /// Per neuron, the largest scale that its ranges allow.
  std::vector<double> caps;
  /// Consecutive runs of this many neurons share a scale.
  std::size_t run = 1;
  /// If not empty, scale * threshold must be one whole number for all neurons.
  std::vector<float> thresholds;
  std::vector<Demand> demands;
};

struct ScaleChoice {
  std::vector<double> scales;
  /// Per demand.
  std::vector<int> shifts;
};

/// Searches the shifts for the least expected rounding error, relative to each neuron's range.
ScaleChoice search_shifts(const ScaleProblem& problem);

}  // namespace lifc
