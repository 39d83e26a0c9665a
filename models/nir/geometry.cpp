#include "models/nir/geometry.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/program/checks.h"

namespace lifc::nir {
namespace {

/// Returns a field's value for one of `axes` axes.
std::size_t setting(const Node& node, std::string_view field, std::size_t axis, std::size_t axes,
                    double least) {
  const Tensor& tensor = node[field];
  if ((tensor.values.size() == 1 || tensor.values.size() == axes) && tensor.at(axis) >= least) {
    return static_cast<std::size_t>(tensor.at(axis));
  }
  throw Error(
      fmt::format("the {} of {} is invalid: it has {}, the least being {}", field, label(node),
                  counted(tensor.values.size(), "value"), std::ranges::min(tensor.values)),
      fmt::format("give one value{}, of at least {}", axes > 1 ? " or one per axis" : "", least));
}

ConvAxis axis_of(const Node& node, std::size_t index) {
  const std::size_t axes = spatial_axes(node);
  const bool pooling = is_pooling(node.type);
  ConvAxis axis{.input = node.input_shape[1 + index]};
  axis.kernel =
      pooling ? setting(node, "kernel_size", index, axes, 1) : node["weight"].shape[2 + index];
  axis.stride = node.has("stride") ? setting(node, "stride", index, axes, 1) : axis.kernel;
  axis.dilation = node.has("dilation") ? setting(node, "dilation", index, axes, 1) : 1;
  const std::size_t span = axis.dilation * (axis.kernel - 1) + 1;
  if (node.same_padding) {
    axis.output = (axis.input + axis.stride - 1) / axis.stride;
    const std::size_t covered = (axis.output - 1) * axis.stride + span;
    const std::size_t total = std::max(covered, axis.input) - axis.input;
    if (pooling && setting(node, "padding", index, axes, 0) != total) {
      throw Error(
          fmt::format("the padding of {} is not the total of {} that Spyx stores for 'SAME'",
                      label(node), total),
          "name the library that wrote the file");
    }
    axis.padding = total / 2;
    return axis;
  }
  axis.padding = setting(node, "padding", index, axes, 0);
  if (node.has("output_size")) {
    axis.output = setting(node, "output_size", index, axes, 1);
    return axis;
  }
  const std::size_t padded = axis.input + 2 * axis.padding;
  if (span > padded) {
    throw Error(fmt::format("the kernel of {} spans {}, more than its padded input of shape {}",
                            label(node), span, shape_text(node.input_shape)),
                "check the Input's shape, the kernel and the padding");
  }
  axis.output = (padded - span) / axis.stride + 1;
  return axis;
}

/// Returns where the weights of output channel `out` start once the groups are merged.
std::size_t merged_start(std::size_t out, std::size_t outputs, std::size_t groups,
                         std::size_t block) {
  return (out * groups + out / (outputs / groups)) * block;
}

}  // namespace

std::size_t spatial_axes(const Node& node) { return node.type == NodeType::conv1d ? 1 : 2; }

std::size_t input_channels(const Node& node) {
  const Shape& weight = node["weight"].shape;
  if (weight.size() != 2 + spatial_axes(node)) {
    throw Error(fmt::format("the weight of {} has the shape {}", label(node), shape_text(weight)),
                "store it as [output channels, input channels / groups, kernel...]");
  }
  return weight[1] * setting(node, "groups", 0, 1, 1);
}

ConvGeometry geometry_of(const Node& node) {
  const std::size_t channels = node.input_shape.front();
  ConvGeometry geometry{channels, channels, channels};
  if (is_convolution(node.type)) {
    geometry.out_channels = node["weight"].shape.front();
    geometry.groups = setting(node, "groups", 0, 1, 1);
  }
  if (spatial_axes(node) == 2) geometry.rows = axis_of(node, 0);
  geometry.columns = axis_of(node, spatial_axes(node) - 1);
  if (const std::string fault = geometry_fault(geometry); !fault.empty()) {
    throw Error(fmt::format("{} is invalid: {}", label(node), fault),
                "check its shape and settings");
  }
  return geometry;
}

void merge_groups(Node& node) {
  const auto groups = static_cast<std::size_t>(node["groups"].at(0));
  Tensor& weight = node.fields["weight"];
  const std::size_t outputs = weight.shape[0];
  const std::size_t block = weight.values.size() / outputs;
  std::vector<double> merged(weight.values.size() * groups);
  for (std::size_t out = 0; out < outputs; ++out) {
    std::copy_n(&weight.values[out * block], block,
                &merged[merged_start(out, outputs, groups, block)]);
  }
  weight.values = std::move(merged);
  weight.shape[1] *= groups;
  node.fields["groups"] = scalar(1);
}

void restore_groups(Node& node, std::size_t groups) {
  if (!node.has("weight") || !node.has("groups") || !node["groups"].is_all(1)) return;
  const Tensor& merged = node["weight"];
  if (merged.values.empty() || merged.shape.size() < 2 || merged.shape[0] % groups != 0 ||
      merged.shape[1] % groups != 0) {
    return;
  }
  const std::size_t outputs = merged.shape[0];
  const std::size_t block = merged.values.size() / outputs / groups;
  Tensor weight{merged.shape, std::vector<double>(outputs * block)};
  weight.shape[1] /= groups;
  for (std::size_t out = 0; out < outputs; ++out) {
    std::copy_n(&merged.values[merged_start(out, outputs, groups, block)], block,
                &weight.values[out * block]);
  }
  const auto not_zero = [](double value) { return value != 0; };
  if (std::ranges::count_if(weight.values, not_zero) !=
      std::ranges::count_if(merged.values, not_zero)) {
    return;
  }
  node.fields["weight"] = std::move(weight);
  node.fields["groups"] = scalar(static_cast<double>(groups));
}

}  // namespace lifc::nir
