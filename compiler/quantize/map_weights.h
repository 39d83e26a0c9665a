#pragma once

#include <cstddef>
#include <vector>

#include "runtime/program/weights.h"

namespace lifc {

/// Returns weights of the same form with value(target, source, weight) in place of each. A kernel's
/// weight is shown with the first neurons of the channels that it joins.
template <class To, class From, class Value>
Weights<To> map_weights(const Weights<From>& weights, Value value) {
  std::vector<To> values;
  values.reserve(stored_values(weights).size());
  if (const auto* conv = std::get_if<ConvWeights<From>>(&weights)) {
    const ConvGeometry& g = conv->geometry;
    for (std::size_t k = 0; k < conv->values.size(); ++k) {
      const std::size_t out = k / g.kernel_size();
      const std::size_t in = out / (g.out_channels / g.groups) * (g.in_channels / g.groups) +
                             k % g.kernel_size() / (g.rows.kernel * g.columns.kernel);
      values.push_back(value(out * g.rows.output * g.columns.output,
                             in * g.rows.input * g.columns.input, conv->values[k]));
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
