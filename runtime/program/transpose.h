#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "runtime/program/weights.h"

// Weights are stored by target. Whatever follows spikes needs them by source.

namespace lifc {

template <class T>
SparseWeights<T> transpose(const SparseWeights<T>& sparse) {
  SparseWeights<T> result{
      sparse.sources, sparse.targets, std::vector<std::uint32_t>(sparse.sources + 1),
      std::vector<std::uint32_t>(sparse.values.size()), std::vector<T>(sparse.values.size())};
  for (const std::uint32_t column : sparse.columns) ++result.row_starts[column + 1];
  std::partial_sum(result.row_starts.begin(), result.row_starts.end(), result.row_starts.begin());
  std::vector<std::uint32_t> next = result.row_starts;
  for (std::size_t i = 0; i < sparse.targets; ++i) {
    for (std::size_t k = sparse.row_starts[i]; k < sparse.row_starts[i + 1]; ++k) {
      const std::uint32_t place = next[sparse.columns[k]]++;
      result.columns[place] = static_cast<std::uint32_t>(i);
      result.values[place] = sparse.values[k];
    }
  }
  return result;
}

}  // namespace lifc
