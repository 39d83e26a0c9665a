#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "runtime/program/weights.h"

namespace lifc {

/// A projection's weights, arranged by source so that silent sources cost nothing.
class FloatSynapses {
 public:
  explicit FloatSynapses(const Weights<float>& weights);

  /// Adds the weighted messages to `drive`. `scratch` is any vector that the caller keeps.
  void add_to(std::span<float> drive, std::span<const float> messages,
              std::vector<float>& scratch) const;

 private:
  /// Dense and sparse weights are transposed. A convolution's kernels are ordered
  /// [in_channels][rows][columns][out_channels / groups].
  Weights<float> by_source_;
};

}  // namespace lifc
