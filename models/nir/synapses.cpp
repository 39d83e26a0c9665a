#include "models/nir/synapses.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/nir/geometry.h"
#include "models/nir/neurons.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"

namespace lifc::nir {
namespace {

/// A weight with leading axes is a stack of matrices, each with its own part of the input.
SparseWeights<float> block_diagonal(const Node& node) {
  const std::size_t rows = node.output_shape.back();
  const std::size_t columns = node.input_shape.back();
  SparseWeights<float> sparse{size_of(node.output_shape), size_of(node.input_shape), {0}};
  for (std::size_t target = 0; target < sparse.targets; ++target) {
    for (std::size_t k = 0; k < columns; ++k)
      sparse.add(target / rows * columns + k,
                 static_cast<float>(node["weight"].at(target * columns + k)));
    sparse.end_row();
  }
  return sparse;
}

}  // namespace

Weights<float> weights_of(const Node& node) {
  if (node.type == NodeType::scale)
    return diagonal(expand(node["scale"], size_of(node.input_shape)));
  if (node.type == NodeType::sparse) {
    SparseWeights<float> sparse{node.output_shape.front(), node.input_shape.front(), {0}};
    const std::vector<double>& rows = node["rows"].values;
    for (std::size_t target = 0, k = 0; target < sparse.targets; ++target, sparse.end_row()) {
      for (; k < rows.size() && rows[k] == static_cast<double>(target); ++k)
        sparse.add(static_cast<std::size_t>(node["columns"].values[k]),
                   static_cast<float>(node["weight"].values[k]));
    }
    return sparse;
  }
  if (is_pooling(node.type)) {
    const ConvGeometry geometry = geometry_of(node);
    const float window = static_cast<float>(geometry.kernel_size());
    const float weight = node.type == NodeType::avg_pool2d ? 1 / window : 1;
    return ConvWeights<float>{geometry,
                              std::vector(geometry.out_channels * geometry.kernel_size(), weight)};
  }
  if (is_dense(node.type) && node.input_shape.size() > 1) return block_diagonal(node);
  std::vector<float> values = expand(node["weight"], node["weight"].values.size());
  if (is_convolution(node.type)) return ConvWeights<float>{geometry_of(node), std::move(values)};
  return DenseWeights<float>{node.output_shape.front(), node.input_shape.front(),
                             std::move(values)};
}

Weights<float> channels_to_last(const Shape& image) {
  const std::size_t size = size_of(image);
  const std::size_t channels = image.front();
  SparseWeights<float> weights{size, size, {0}};
  for (std::size_t i = 0; i < size; ++i) {
    weights.add(i % channels * (size / channels) + i / channels, 1);
    weights.end_row();
  }
  return weights;
}

std::vector<float> bias_of(const Node& node) {
  if (!node.has("bias")) return {};
  std::vector<float> bias(size_of(node.output_shape));
  const std::size_t shared_by = is_dense(node.type) ? 1 : bias.size() / node.output_shape.front();
  for (std::size_t i = 0; i < bias.size(); ++i)
    bias[i] = static_cast<float>(node["bias"].at(i / shared_by));
  return bias;
}

std::vector<std::size_t> delay_steps_of(const Node& node, double dt, Warnings& warnings) {
  std::vector<std::size_t> steps;
  double worst = 0;
  for (const double delay : node["delay"].values) {
    const double exact = delay / dt;
    if (delay < 0 || exact > limits::steps) {
      throw Error(
          fmt::format("{} has a delay of {:g}, which is {:g} steps; the limits are 0 and {}",
                      label(node), delay, exact, limits::steps),
          fmt::format("check the delay and {}, which must have the same unit", option("dt")));
    }
    steps.push_back(static_cast<std::size_t>(std::round(exact)));
    // The second term allows for a delay stored as float32.
    const double error = std::abs(exact - std::round(exact));
    if (error > 1e-3 + 2e-7 * exact) worst = std::max(worst, error);
  }
  if (worst > 0) {
    warnings.push_back(fmt::format(
        "{}: delays are rounded to whole steps, by up to {:.2g} of a step", label(node), worst));
  }
  if (std::ranges::min(steps) == std::ranges::max(steps)) steps.resize(1);
  return steps;
}

}  // namespace lifc::nir
