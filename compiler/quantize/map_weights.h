#pragma once

#include <cstddef>
#include <vector>

#include "runtime/program/weights.h"

namespace lifc {

/// Returns the first neuron of the channel that a convolution's stored weight reads.
inline std::size_t first_source(const ConvGeometry& g, std::size_t weight) {
  const std::size_t group = weight / g.kernel_size() / (g.out_channels / g.groups);
  const std::size_t channel = group * (g.in_channels / g.groups) +
                              weight % g.kernel_size() / (g.rows.kernel * g.columns.kernel);
  return channel * g.rows.input * g.columns.input;
}

/// Returns weights of the same form with value(target, source, weight) in place of each. A kernel's
/// weight is shown with the first neurons of the channels that it joins.
template <class To, class From, class Value>
Weights<To> map_weights(const Weights<From>& weights, Value value) {
  std::vector<To> values;
  values.reserve(stored_values(weights).size());
  if (const auto* conv = std::get_if<ConvWeights<From>>(&weights)) {
    const ConvGeometry& g = conv->geometry;
    for (std::size_t k = 0; k < conv->values.size(); ++k) {
      values.push_back(value(k / g.kernel_size() * g.rows.output * g.columns.output,
                             first_source(g, k), conv->values[k]));
    }
    return ConvWeights<To>{g, std::move(values)};
  }
  for (std::size_t i = 0; i < target_count(weights); ++i) {
    for_each_synapse(weights, i, [&](std::size_t j, From w) { values.push_back(value(i, j, w)); });
  }
  if (const auto* sparse = std::get_if<SparseWeights<From>>(&weights)) {
    return SparseWeights<To>{sparse->targets, sparse->sources, sparse->row_starts, sparse->columns,
                             std::move(values)};
  }
  return DenseWeights<To>{target_count(weights), source_count(weights), std::move(values)};
}

}  // namespace lifc
