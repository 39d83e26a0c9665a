#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/program/weights.h"

// Linear algebra on weights. A result stays a convolution wherever one can state it exactly.

namespace lifc {

inline bool is_convolution(const Weights<float>& weights) {
  return std::holds_alternative<ConvWeights<float>>(weights);
}

/// Returns whether `values` are equal, up to float rounding, within each of `channels` equal runs.
bool uniform_per_channel(std::span<const float> values, std::size_t channels);

std::vector<float> multiply(const Weights<float>& weights, std::span<const float> values);

/// Multiplies the weights onto each target by its factor.
Weights<float> scale_targets(Weights<float> weights, std::span<const float> factors);

/// Returns the weights that apply `first` and then `second`.
Weights<float> compose(const Weights<float>& second, const Weights<float>& first);

/// Returns the sparse form of weights that are mostly zero, and others as they are.
Weights<float> sparse_if_smaller(Weights<float> weights);

/// Returns the note that a convolution was given a sparse form.
std::string sparse_form_note(std::string_view projection, std::string_view reason);

}  // namespace lifc
