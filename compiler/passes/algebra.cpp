#include "compiler/passes/algebra.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "compiler/passes/map_weights.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/program/checks.h"

namespace lifc {
namespace {

std::vector<float> diagonal_values(const Weights<float>& weights) {
  return multiply(weights, std::vector<float>(source_count(weights), 1.0F));
}

/// Returns the axis of two convolutions in a row, if zero padding means the same for both: wherever
/// the second reads padding, the first must have read nothing but padding.
std::optional<ConvAxis> compose_axis(const ConvAxis& second, const ConvAxis& first) {
  if (first.output != second.input) return std::nullopt;
  for (std::size_t out = 0; out < second.output; ++out) {
    for (std::size_t tap = 0; tap < second.kernel; ++tap) {
      const std::size_t middle = second.position(out, tap);
      if (middle < second.input) continue;
      for (std::size_t inner = 0; inner < first.kernel; ++inner) {
        if (first.position(middle, inner) < first.input) return std::nullopt;
      }
    }
  }
  return ConvAxis{.input = first.input,
                  .output = second.output,
                  .kernel = (first.kernel - 1) * first.dilation +
                            (second.kernel - 1) * second.dilation * first.stride + 1,
                  .stride = first.stride * second.stride,
                  .padding = first.padding + second.padding * first.stride};
}

/// Calls visit(input channel, row tap, column tap, weight) for one output channel's kernel.
template <class Visit>
void for_each_tap(const ConvWeights<float>& conv, std::size_t channel, Visit visit) {
  const ConvGeometry& g = conv.geometry;
  const std::size_t first = channel / (g.out_channels / g.groups) * (g.in_channels / g.groups);
  for (std::size_t k = 0; k < g.kernel_size(); ++k) {
    visit(first + k / (g.rows.kernel * g.columns.kernel), k / g.columns.kernel % g.rows.kernel,
          k % g.columns.kernel, conv.values[channel * g.kernel_size() + k]);
  }
}

std::optional<ConvWeights<float>> compose_convolutions(const ConvWeights<float>& second,
                                                       const ConvWeights<float>& first) {
  const ConvGeometry& a = first.geometry;
  const ConvGeometry& b = second.geometry;
  const auto rows = compose_axis(b.rows, a.rows);
  const auto columns = compose_axis(b.columns, a.columns);
  if (!rows || !columns) return std::nullopt;
  const ConvGeometry g{a.in_channels, b.out_channels, std::gcd(a.groups, b.groups), *rows,
                       *columns};
  if (!geometry_fault(g).empty()) return std::nullopt;
  ConvWeights<float> result{g, std::vector<float>(g.out_channels * g.kernel_size())};
  for (std::size_t out = 0; out < g.out_channels; ++out) {
    float* kernel = &result.values[out * g.kernel_size()];
    for_each_tap(second, out, [&](std::size_t middle, std::size_t i2, std::size_t j2, float outer) {
      for_each_tap(first, middle, [&](std::size_t in, std::size_t i1, std::size_t j1, float inner) {
        const std::size_t i = i1 * a.rows.dilation + i2 * b.rows.dilation * a.rows.stride;
        const std::size_t j = j1 * a.columns.dilation + j2 * b.columns.dilation * a.columns.stride;
        kernel[(in % (g.in_channels / g.groups) * rows->kernel + i) * columns->kernel + j] +=
            outer * inner;
      });
    });
  }
  return result;
}

Weights<float> matrix_product(const Weights<float>& second, const Weights<float>& first) {
  SparseWeights<float> product{target_count(second), source_count(first), {0}};
  std::vector<double> row(product.sources);
  std::vector<bool> touched(product.sources);
  std::vector<std::uint32_t> columns;
  for (std::size_t target = 0; target < product.targets; ++target) {
    throw_if_interrupted();
    for_each_synapse(second, target, [&](std::size_t middle, double outer) {
      if (outer == 0) return;
      for_each_synapse(first, middle, [&](std::size_t source, double inner) {
        if (inner == 0) return;
        if (!touched[source]) columns.push_back(static_cast<std::uint32_t>(source));
        touched[source] = true;
        row[source] += outer * inner;
      });
    });
    if (product.values.size() + columns.size() > limits::weights) {
      throw Error(fmt::format("consecutive linear nodes multiply out to more than {} weights",
                              limits::weights),
                  "put a neuron node between them, or make them smaller");
    }
    std::ranges::sort(columns);
    for (const std::uint32_t column : columns) {
      product.add(column, static_cast<float>(row[column]));
      row[column] = 0;
      touched[column] = false;
    }
    columns.clear();
    product.end_row();
  }
  if (2 * product.values.size() <= product.targets * product.sources) return product;
  DenseWeights<float> dense{product.targets, product.sources,
                            std::vector<float>(product.targets * product.sources)};
  for (std::size_t target = 0; target < product.targets; ++target) {
    for (std::size_t k = product.row_starts[target]; k < product.row_starts[target + 1]; ++k) {
      dense.values[target * dense.sources + product.columns[k]] = product.values[k];
    }
  }
  return dense;
}

}  // namespace

bool uniform_per_channel(std::span<const float> values, std::size_t channels) {
  const std::size_t run = values.size() / channels;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float first = values[i - i % run];
    if (std::abs(values[i] - first) > 1e-6F * std::abs(first)) return false;
  }
  return true;
}

std::vector<float> multiply(const Weights<float>& weights, std::span<const float> values) {
  std::vector<float> result(target_count(weights));
  for (std::size_t target = 0; target < result.size(); ++target) {
    double sum = 0;
    for_each_synapse(weights, target,
                     [&](std::size_t source, double weight) { sum += weight * values[source]; });
    result[target] = static_cast<float>(sum);
  }
  return result;
}

Weights<float> scale_targets(Weights<float> weights, std::span<const float> factors) {
  const auto* conv = std::get_if<ConvWeights<float>>(&weights);
  if (conv != nullptr && !uniform_per_channel(factors, conv->geometry.out_channels))
    weights = to_sparse(weights);
  return map_weights<float>(weights, [&](auto i, auto, float w) { return w * factors[i]; });
}

Weights<float> compose(const Weights<float>& second, const Weights<float>& first) {
  if (is_diagonal(second)) return scale_targets(first, diagonal_values(second));
  if (const auto* outer = std::get_if<ConvWeights<float>>(&second)) {
    if (const auto* inner = std::get_if<ConvWeights<float>>(&first)) {
      if (auto conv = compose_convolutions(*outer, *inner)) return *conv;
    } else if (const auto factors = diagonal_values(first);
               is_diagonal(first) && uniform_per_channel(factors, outer->geometry.in_channels)) {
      return map_weights<float>(second, [&](auto, auto j, float w) { return w * factors[j]; });
    }
  }
  return matrix_product(second, first);
}

Weights<float> sparse_if_smaller(Weights<float> weights) {
  const std::vector<float>& values = stored_values(weights);
  const bool is_sparse = std::holds_alternative<SparseWeights<float>>(weights);
  if (is_sparse || 3 * std::ranges::count(values, 0.0F) > 2 * std::ssize(values))
    return to_sparse(weights);
  return weights;
}

std::string sparse_form_note(std::string_view projection, std::string_view reason) {
  return fmt::format("the convolution {} is stored as separate synapses, because {}",
                     quote(projection), reason);
}

}  // namespace lifc
