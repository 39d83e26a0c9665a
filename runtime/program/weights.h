#pragma once

#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include <algorithm>
#include <cstdlib>
#include "runtime/base/interval.h"

namespace lifc {

template <class T>
struct DenseWeights {
  std::size_t targets = 0;
  std::size_t sources = 0;
  /// [targets][sources].
  std::vector<T> values;

  bool operator==(const DenseWeights&) const = default;
};

/// Compressed rows: the synapses of target i are row_starts[i] up to row_starts[i + 1].
template <class T>
struct SparseWeights {
  std::size_t targets = 0;
  std::size_t sources = 0;
  std::vector<std::uint32_t> row_starts;
  /// The source of each synapse, strictly ascending within a row.
  std::vector<std::uint32_t> columns;
  std::vector<T> values;

  /// Appends a synapse to the row that is being built, unless its weight is zero.
  void add(std::size_t source, T weight) {
    if (weight == T{}) return;
    columns.push_back(static_cast<std::uint32_t>(source));
    values.push_back(weight);
  }
  void end_row() { row_starts.push_back(static_cast<std::uint32_t>(values.size())); }

  bool operator==(const SparseWeights&) const = default;
};

/// One spatial axis of a convolution. Output o and tap k read input
/// o * stride + k * dilation - padding; positions outside the input read zero. The output length is
/// stated, so the padding at the far end is whatever that length needs.
struct ConvAxis {
  std::size_t input = 1;
  std::size_t output = 1;
  std::size_t kernel = 1;
  std::size_t stride = 1;
  std::size_t dilation = 1;
  std::size_t padding = 0;

  /// Returns the position that is read. One before the start wraps to beyond `input`.
  std::size_t position(std::size_t out, std::size_t tap) const {
    return out * stride + tap * dilation - padding;
  }

  bool operator==(const ConvAxis&) const = default;
};

/// A cross-correlation, as in PyTorch. Neurons are ordered by channel, row, column. A
/// one-dimensional convolution has one row.
struct ConvGeometry {
  std::size_t in_channels = 1;
  std::size_t out_channels = 1;
  std::size_t groups = 1;
  ConvAxis rows;
  ConvAxis columns;

  std::size_t sources() const { return in_channels * rows.input * columns.input; }
  std::size_t targets() const { return out_channels * rows.output * columns.output; }
  /// Weights of one output channel.
  std::size_t kernel_size() const { return in_channels / groups * rows.kernel * columns.kernel; }

  bool operator==(const ConvGeometry&) const = default;
};

template <class T>
struct ConvWeights {
  ConvGeometry geometry;
  /// [out_channels][in_channels / groups][rows.kernel][columns.kernel].
  std::vector<T> values;

  bool operator==(const ConvWeights&) const = default;
};

template <class T>
using Weights = std::variant<DenseWeights<T>, SparseWeights<T>, ConvWeights<T>>;

template <class T>
std::size_t target_count(const Weights<T>& weights) {
  if (const auto* conv = std::get_if<ConvWeights<T>>(&weights)) return conv->geometry.targets();
  if (const auto* dense = std::get_if<DenseWeights<T>>(&weights)) return dense->targets;
  return std::get<SparseWeights<T>>(weights).targets;
}

template <class T>
std::size_t source_count(const Weights<T>& weights) {
  if (const auto* conv = std::get_if<ConvWeights<T>>(&weights)) return conv->geometry.sources();
  if (const auto* dense = std::get_if<DenseWeights<T>>(&weights)) return dense->sources;
  return std::get<SparseWeights<T>>(weights).sources;
}

/// The weights as they are stored, which for a convolution is its kernels.
template <class T>
const std::vector<T>& stored_values(const Weights<T>& weights) {
  return std::visit([](const auto& form) -> const std::vector<T>& { return form.values; }, weights);
}
template <class T>
std::vector<T>& stored_values(Weights<T>& weights) {
  return std::visit([](auto& form) -> std::vector<T>& { return form.values; }, weights);
}

/// Calls visit(source, weight) for each synapse onto `target`, in ascending order of source.
template <class T, class Visit>
void for_each_synapse(const Weights<T>& weights, std::size_t target, Visit&& visit) {
  if (const auto* dense = std::get_if<DenseWeights<T>>(&weights)) {
    const T* row = dense->values.data() + target * dense->sources;
    for (std::size_t source = 0; source < dense->sources; ++source) visit(source, row[source]);
  } else if (const auto* sparse = std::get_if<SparseWeights<T>>(&weights)) {
    for (std::size_t k = sparse->row_starts[target]; k < sparse->row_starts[target + 1]; ++k) {
      visit(std::size_t{sparse->columns[k]}, sparse->values[k]);
    }
  } else {
    const auto& conv = std::get<ConvWeights<T>>(weights);
    const ConvGeometry& g = conv.geometry;
    const std::size_t channel = target / (g.rows.output * g.columns.output);
    const std::size_t out_row = target / g.columns.output % g.rows.output;
    const std::size_t out_column = target % g.columns.output;
    const std::size_t group_size = g.in_channels / g.groups;
    const std::size_t first = channel / (g.out_channels / g.groups) * group_size;
    const T* weight = conv.values.data() + channel * g.kernel_size();
    for (std::size_t c = first; c < first + group_size; ++c) {
      for (std::size_t i = 0; i < g.rows.kernel; ++i) {
        const std::size_t row = g.rows.position(out_row, i);
        for (std::size_t j = 0; j < g.columns.kernel; ++j, ++weight) {
          const std::size_t column = g.columns.position(out_column, j);
          if (row < g.rows.input && column < g.columns.input) {
            visit((c * g.rows.input + row) * g.columns.input + column, *weight);
          }
        }
      }
    }
  }
}

/// Returns `sum` plus the least and the most that the synapses onto `target` can bring, if source j
/// sends within `message_of(j)`.
template <class Sum, class T, class MessageOf>
Interval<Sum> sum_range(const Weights<T>& weights, std::size_t target, MessageOf message_of,
                        Interval<Sum> sum = {}) {
  for_each_synapse(weights, target, [&](std::size_t source, T weight) {
    sum += interval_cast<Sum>(message_of(source) * weight);
  });
  return sum;
}

/// Returns a bound on the sum of the magnitudes of one target's weights. It reads a kernel once.
inline std::int64_t largest_fan_in(const Weights<std::int16_t>& weights) {
  const std::vector<std::int16_t>& values = stored_values(weights);
  const auto* sparse = std::get_if<SparseWeights<std::int16_t>>(&weights);
  const auto* conv = std::get_if<ConvWeights<std::int16_t>>(&weights);
  const std::size_t rows = conv != nullptr ? conv->geometry.out_channels : target_count(weights);
  const auto row_start = [&](std::size_t row) -> std::size_t {
    return sparse != nullptr ? sparse->row_starts[row] : row * (values.size() / rows);
  };
  std::int64_t largest = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    std::int64_t sum = 0;
    const std::size_t end = row_start(row + 1);
    for (std::size_t k = row_start(row); k < end; ++k) sum += std::abs(values[k]);
    largest = std::max(largest, sum);
  }
  return largest;
}

/// Returns the same synapses in sparse form, without those of weight zero.
template <class T>
SparseWeights<T> to_sparse(const Weights<T>& weights) {
  SparseWeights<T> sparse{target_count(weights), source_count(weights), {0}};
  for (std::size_t target = 0; target < sparse.targets; ++target) {
    for_each_synapse(weights, target,
                     [&](std::size_t source, T weight) { sparse.add(source, weight); });
    sparse.end_row();
  }
  return sparse;
}

/// Returns weights that join source i to target i with weight values[i], unless that is zero.
template <class T>
SparseWeights<T> diagonal(const std::vector<T>& values) {
  SparseWeights<T> sparse{values.size(), values.size(), {0}};
  for (std::size_t i = 0; i < values.size(); ++i) {
    sparse.add(i, values[i]);
    sparse.end_row();
  }
  return sparse;
}

/// Returns whether the weights are sparse and join source i to target i only.
template <class T>
bool is_diagonal(const Weights<T>& weights) {
  const auto* sparse = std::get_if<SparseWeights<T>>(&weights);
  if (sparse == nullptr || sparse->targets != sparse->sources) return false;
  for (std::size_t i = 0; i < sparse->targets; ++i) {
    for (std::size_t k = sparse->row_starts[i]; k < sparse->row_starts[i + 1]; ++k) {
      if (sparse->columns[k] != i) return false;
    }
  }
  return true;
}

}  // namespace lifc
