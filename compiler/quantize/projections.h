#pragma once

#include <cstddef>
#include <vector>

#include "compiler/quantize/scales.h"
#include "compiler/quantize/source_traces.h"
#include "runtime/program/program.h"

namespace lifc {

struct RoundedProjection {
  /// One, or two whose weights add up. Their delays are the model's.
  std::vector<Projection> parts;
  /// What they amount to, in the model's units.
  Weights<float> effective;
  /// Per target, in the drive's units: the mean of what rounding takes away, here and in earlier
  /// layers.
  std::vector<double> mean_error;
  /// Likewise, the mean of what the floor of the shift takes away.
  std::vector<double> floor_error;
  /// Likewise, what the source's zero points take away.
  std::vector<double> offset;
};

/// Rounds the projections onto a population, in the order of `context.incoming`. Those whose source
/// is among the traces are rounded with error feedback, and the others to nearest. Without
/// `corrects_means`, the mean errors are zero.
std::vector<RoundedProjection> round_projections(const QuantizeContext& context,
                                                 const Scales& scales, std::size_t population,
                                                 const TraceSet& traces, bool corrects_means);

}  // namespace lifc
