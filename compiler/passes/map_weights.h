#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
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

using NeuronList = std::vector<std::uint32_t>;

/// Returns the channels of `size` neurons that make up `neurons`, or none unless they are whole.
inline NeuronList whole_channels(const NeuronList& neurons, std::size_t size) {
  NeuronList channels;
  for (std::size_t k = 0; k < neurons.size(); ++k) {
    if (k % size == 0) channels.push_back(neurons[k] / size);
    if (neurons[k] != channels.back() * size + k % size) return {};
  }
  return neurons.size() % size == 0 ? channels : NeuronList{};
}

/// Returns the kernels from the channels `ins` onto the channels `outs`, as one group.
template <class T>
ConvWeights<T> pick_channels(const ConvWeights<T>& conv, const NeuronList& outs,
                             const NeuronList& ins) {
  const ConvGeometry& g = conv.geometry;
  const std::size_t taps = g.rows.kernel * g.columns.kernel;
  const std::size_t group_size = g.in_channels / g.groups;
  ConvWeights<T> result{{ins.size(), outs.size(), 1, g.rows, g.columns},
                        std::vector<T>(outs.size() * ins.size() * taps)};
  T* kernel = result.values.data();
  for (const std::size_t out : outs) {
    for (const std::size_t in : ins) {
      if (in / group_size == out / (g.out_channels / g.groups))
        std::copy_n(&conv.values[out * g.kernel_size() + in % group_size * taps], taps, kernel);
      kernel += taps;
    }
  }
  return result;
}

/// Returns the weights between these neurons, which may repeat. They are sparse unless they were
/// dense.
template <class T>
Weights<T> pick_synapses(const Weights<T>& weights, const NeuronList& targets,
                         const NeuronList& sources) {
  if (const auto* dense = std::get_if<DenseWeights<T>>(&weights)) {
    DenseWeights<T> result{targets.size(), sources.size()};
    for (const std::size_t i : targets) {
      for (const std::size_t j : sources)
        result.values.push_back(dense->values[i * dense->sources + j]);
    }
    return result;
  }
  std::vector<NeuronList> columns_of(source_count(weights));
  for (std::uint32_t k = 0; k < sources.size(); ++k) columns_of[sources[k]].push_back(k);
  SparseWeights<T> result{targets.size(), sources.size(), {0}};
  std::vector<std::pair<std::uint32_t, T>> row;
  for (const std::size_t i : targets) {
    row.clear();
    for_each_synapse(weights, i, [&](std::size_t j, T weight) {
      for (const std::uint32_t k : columns_of[j]) row.emplace_back(k, weight);
    });
    std::ranges::sort(row);
    for (const auto& [column, weight] : row) result.add(column, weight);
    result.end_row();
  }
  return result;
}

}  // namespace lifc
