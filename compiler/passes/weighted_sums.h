#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "runtime/program/weights.h"

namespace lifc {

std::vector<double> convolve(const ConvWeights<double>& conv, std::span<const double> values);

/// Returns for each target the sum of factor(weight) * values[source] over its synapses.
template <class T, class Factor>
std::vector<double> weighted_sums(const Weights<T>& weights, std::span<const double> values,
                                  Factor factor) {
  if (const auto* conv = std::get_if<ConvWeights<T>>(&weights)) {
    ConvWeights<double> factors{conv->geometry, std::vector<double>(conv->values.size())};
    std::ranges::transform(conv->values, factors.values.begin(), factor);
    return convolve(factors, values);
  }
  std::vector<double> sums(target_count(weights));
  if (std::ranges::count(values, 0.0) == std::ssize(values)) return sums;
  for (std::size_t i = 0; i < sums.size(); ++i) {
    double sum = 0;
    for_each_synapse(weights, i,
                     [&](std::size_t j, T weight) { sum += factor(weight) * values[j]; });
    sums[i] = sum;
  }
  return sums;
}

}  // namespace lifc
