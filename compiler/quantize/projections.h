#pragma once

#include <cstddef>
#include <vector>

#include "compiler/quantize/scales.h"
#include "runtime/program/program.h"

namespace lifc {

struct RoundedProjection {
  /// One, or two whose weights add up. Their delays are the model's.
  std::vector<Projection> parts;
  /// Per target, in the drive's units: the bias that cancels the source's zero points and the mean
  /// error of rounding.
  std::vector<double> correction;
};

RoundedProjection round_projection(const QuantizeContext& context, const Scales& scales,
                                   std::size_t index);

}  // namespace lifc
