#include "compiler/passes/weighted_sums.h"

namespace lifc {
namespace {

/// Returns the kernels as [input channel][tap][output channel of its group].
std::vector<double> by_source(const ConvWeights<double>& conv) {
  const ConvGeometry& g = conv.geometry;
  const std::size_t outputs = g.out_channels / g.groups;
  std::vector<double> kernels(conv.values.size());
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    const std::size_t channel = k / g.kernel_size();
    kernels[(channel / outputs * g.kernel_size() + k % g.kernel_size()) * outputs +
            channel % outputs] = conv.values[k];
  }
  return kernels;
}

/// Returns for each output the first one whose taps miss the input in the same places.
std::vector<std::size_t> first_alike(const ConvAxis& axis) {
  std::vector<std::size_t> firsts(axis.output);
  for (std::size_t out = 1; out < axis.output; ++out) {
    bool alike = true;
    for (std::size_t tap = 0; tap < axis.kernel; ++tap)
      alike = alike &&
              (axis.position(out, tap) < axis.input) == (axis.position(out - 1, tap) < axis.input);
    firsts[out] = alike ? firsts[out - 1] : out;
  }
  return firsts;
}

}  // namespace

std::vector<double> convolve(const ConvWeights<double>& conv, std::span<const double> values) {
  const ConvGeometry& g = conv.geometry;
  const std::size_t outputs = g.out_channels / g.groups;
  const std::size_t plane = g.rows.input * g.columns.input;
  const std::size_t positions = g.rows.output * g.columns.output;
  const std::vector<double> kernels = by_source(conv);
  // Where each channel has one value, as bounds on spikes do, only the borders differ.
  bool is_flat = true;
  for (std::size_t j = 0; is_flat && j < g.sources(); ++j)
    is_flat = values[j] == values[j - j % plane];
  const std::vector<std::size_t> rows = first_alike(g.rows);
  const std::vector<std::size_t> columns = first_alike(g.columns);
  std::vector<double> result(g.targets());
  std::vector<double> sums(g.out_channels);
  for (std::size_t at = 0; at < positions; ++at) {
    const std::size_t row = at / g.columns.output;
    const std::size_t column = at % g.columns.output;
    if (const std::size_t twin = rows[row] * g.columns.output + columns[column];
        is_flat && twin < at) {
      for (std::size_t first = 0; first < result.size(); first += positions)
        result[first + at] = result[first + twin];
      continue;
    }
    std::ranges::fill(sums, 0.0);
    const double* kernel = kernels.data();
    for (std::size_t channel = 0; channel < g.in_channels; ++channel) {
      double* __restrict group = &sums[channel / (g.in_channels / g.groups) * outputs];
      for (std::size_t i = 0; i < g.rows.kernel; ++i) {
        const std::size_t y = g.rows.position(row, i);
        for (std::size_t j = 0; j < g.columns.kernel; ++j, kernel += outputs) {
          const std::size_t x = g.columns.position(column, j);
          const double value = y < g.rows.input && x < g.columns.input
                                   ? values[channel * plane + y * g.columns.input + x]
                                   : 0;
          if (value == 0) continue;
#pragma GCC unroll 4
          for (std::size_t k = 0; k < outputs; ++k) group[k] += value * kernel[k];
        }
      }
    }
    for (std::size_t channel = 0; channel < sums.size(); ++channel)
      result[channel * positions + at] = sums[channel];
  }
  return result;
}

}  // namespace lifc
