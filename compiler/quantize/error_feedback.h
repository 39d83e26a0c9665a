#pragma once

#include <vector>

#include "compiler/quantize/source_traces.h"
#include "runtime/program/weights.h"

namespace lifc {

/// One projection to round. Its weights are in steps of its grid.
struct RoundingJob {
  Weights<double> weights;
  double min = 0;
  double max = 0;
  const SourceTraces* traces = nullptr;
  /// Per source neuron: the drive that one step of weight gives for one unit of its feature.
  std::vector<double> unit;
};

/// Rounds the projections onto one population, in place, so that their sum on the traces as they
/// are seen comes close to their exact sum on the exact traces. Each weight's error is pushed
/// onto the weights still to come, by the covariance of their inputs (the method of GPTQ, Frantar
/// et al., 2023). Sparse weights too many to treat in a few seconds are left as they are.
void round_with_feedback(std::vector<RoundingJob>& jobs, std::size_t threads);

}  // namespace lifc
