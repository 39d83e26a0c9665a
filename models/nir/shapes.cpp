#include "models/nir/shapes.h"

#include <fmt/format.h>

#include <algorithm>

#include "models/nir/geometry.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

namespace lifc::nir {
namespace {

constexpr const char* match_sizes =
    "make the sizes of the layers agree, and export the model again";

bool is_elementwise(const Field& field) {
  return field.role == Role::elementwise || field.role == Role::unbounded;
}

Shape without_leading(const Shape& shape, std::size_t axes) {
  return {shape.begin() + static_cast<std::ptrdiff_t>(axes), shape.end()};
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// Whether row-major values of one shape can be read as the other without doubt.
bool agree(const Shape& a, const Shape& b) {
  if (limits::product(a, limits::weights) != limits::product(b, limits::weights)) return false;
  return without_ones(a).size() != without_ones(b).size() || without_ones(a) == without_ones(b);
}

Shape declared_shape(const Node& node, std::string_view field) {
  Shape shape;
  if (!node.has(field)) return shape;
  for (const double extent : node[field].values) {
    shape.push_back(static_cast<std::size_t>(std::max(extent, 0.0)));
  }
  return shape;
}

std::size_t checked_size(const Node& node, const Shape& shape) {
  constexpr std::size_t most_axes = 16;
  const std::size_t size = limits::product(shape, limits::neurons).value_or(0);
  if (size > 0 && shape.size() <= most_axes) return size;
  const Shape shown(shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(
                                                       std::min(shape.size(), most_axes + 1)));
  throw Error(
      fmt::format("{} has the shape {}, which is empty or above the limit of {} values or {} axes",
                  label(node), shape_text(shown), limits::neurons, most_axes),
      "correct the shape");
}

[[noreturn]] void refuse_edge(const Node& source, const Node& target, const std::string& takes) {
  throw Error(fmt::format("{} takes {}, but {} gives the shape {}", label(target), takes,
                          label(source), shape_text(source.output_shape)),
              match_sizes);
}

bool broadcasts(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](std::size_t a, std::size_t b) { return a == b || a == 1; });
}

/// Returns how many leading axes to drop so that the tensor fits `shape`, directly or by NumPy's
/// broadcasting. Only axes along which it repeats, as along a batch, can go.
std::optional<std::size_t> spare_axes(const Tensor& tensor, const Shape& shape) {
  for (std::size_t axes = 0; axes <= tensor.shape.size(); ++axes) {
    const Shape rest = without_leading(tensor.shape, axes);
    const auto period = static_cast<std::ptrdiff_t>(size_of(rest));
    if (!std::equal(tensor.values.begin() + period, tensor.values.end(), tensor.values.begin()))
      break;
    // A uniform tensor of the wrong size is still of the wrong size.
    if (period == 1 && tensor.values.size() > 1 && (size_of(shape) > 1 || rest.empty())) break;
    if (agree(rest, shape) || broadcasts(rest, shape)) return axes;
  }
  return std::nullopt;
}

/// Leaves one value, or one per element of `shape`. Requires `spare_axes` to succeed.
void fit(Tensor& tensor, const Shape& shape) {
  const Shape own = without_leading(tensor.shape, spare_axes(tensor, shape).value_or(0));
  tensor.values.resize(size_of(own));
  if (std::ranges::all_of(tensor.values, [&](double value) { return value == tensor.values[0]; })) {
    tensor = scalar(tensor.values[0]);
    return;
  }
  if (tensor.values.size() != size_of(shape)) {
    std::vector<double> values(size_of(shape));
    for (std::size_t i = 0; i < values.size(); ++i) {
      std::size_t rest = i;
      std::size_t index = 0;
      std::size_t stride = 1;
      for (std::size_t back = 1; back <= own.size(); ++back) {
        const std::size_t extent = own[own.size() - back];
        index += rest % extent * stride;
        rest /= shape[shape.size() - back];
        stride *= extent;
      }
      values[i] = tensor.values[index];
    }
    tensor.values = std::move(values);
  }
  tensor.shape = shape;
}

Shape largest_field_shape(const Node& node) {
  Shape shape{1};
  for (const Field& field : fields_of(node.type)) {
    if (is_elementwise(field) && node.has(field.name) &&
        node[field.name].values.size() > size_of(shape)) {
      shape = node[field.name].shape;
    }
  }
  return shape;
}

/// Returns the first and last axis that a Flatten joins, among `rank` axes after `batch_axes`.
std::pair<std::size_t, std::size_t> flattened_axes(const Node& node, std::size_t rank,
                                                   std::size_t batch_axes) {
  const auto last = static_cast<double>(rank - 1);
  const auto axis = [&](std::string_view field) {
    const double value = node[field].at(0);
    // Flattening never moves a value, so an axis out of range does no harm.
    return static_cast<std::size_t>(std::clamp(
        value < 0 ? value + last + 1 : value - static_cast<double>(batch_axes), 0.0, last));
  };
  return {axis("start_dim"), std::max(axis("start_dim"), axis("end_dim"))};
}

void shape_dense(Node& node) {
  node.input_shape = own_input_shape(node);
  node.output_shape = node.input_shape;
  const Shape& weight = node["weight"].shape;
  node.output_shape.back() = weight[weight.size() - 2];
}

void shape_sparse(Node& node) {
  const Shape shape = declared_shape(node, "shape");
  const std::vector<double>& rows = node["rows"].values;
  const std::vector<double>& columns = node["columns"].values;
  if (shape.size() != 2 || rows.size() != columns.size() ||
      rows.size() != node["weight"].values.size() || !std::ranges::is_sorted(rows) ||
      rows.front() < 0 || rows.back() >= static_cast<double>(shape[0]) ||
      std::ranges::min(columns) < 0) {
    throw Error(fmt::format("the rows, columns and weights of {} do not match", label(node)),
                "read the module again");
  }
  node.output_shape = {shape[0]};
  node.input_shape = {shape[1]};
}

void shape_spatial(Node& node, const Node* source, std::size_t batch_axes) {
  const std::size_t rank = spatial_axes(node) + 1;
  Shape& shape = node.input_shape;
  const std::size_t channels = is_convolution(node.type) ? input_channels(node) : 0;
  if (node.has("shape")) {
    shape = declared_shape(node, "shape");
  } else if (shape.size() < rank && node.has("input_shape")) {
    shape = own_input_shape(node);
  } else if (shape.size() == rank - 1 && batch_axes == 0) {
    shape.insert(shape.begin(), 1);
  }
  if (shape.size() != rank || (channels != 0 && shape.front() != channels)) {
    const std::string what = channels != 0 ? counted(channels, "channel") : "channels";
    refuse_edge(source == nullptr ? node : *source, node,
                fmt::format("{} of {}", what, rank == 2 ? "one axis" : "two axes"));
  }
  checked_size(node, shape);
  const ConvGeometry geometry = geometry_of(node);
  node.output_shape = {geometry.out_channels, geometry.rows.output, geometry.columns.output};
  if (rank == 2) node.output_shape.erase(node.output_shape.begin() + 1);
}

void shape_flatten(Node& node, std::size_t batch_axes) {
  const auto [first, last] = flattened_axes(node, node.input_shape.size(), batch_axes);
  node.output_shape.clear();
  for (std::size_t axis = 0; axis < node.input_shape.size(); ++axis) {
    if (axis <= first || axis > last) node.output_shape.push_back(1);
    node.output_shape.back() *= node.input_shape[axis];
  }
}

void shape_elementwise(Node& node, const Node* source) {
  // A layer's own shape may fold a vector into an image.
  const Shape own = largest_field_shape(node);
  if (node.input_shape.size() == 1 && own.size() == 3 && without_ones(own).size() > 1 &&
      agree(own, node.input_shape)) {
    node.input_shape = own;
  }
  node.output_shape = node.input_shape;
  for (const Field& field : fields_of(node.type)) {
    if (!node.has(field.name) || spare_axes(node[field.name], node.input_shape)) continue;
    refuse_edge(
        source == nullptr ? node : *source, node,
        fmt::format("the shape {} by its {}", shape_text(node[field.name].shape), field.name));
  }
}

void shape_output(Node& node, const Node& source) {
  node.output_shape = node.input_shape;
  const Shape declared = declared_shape(node, "shape");
  if (declared.empty() || std::ranges::min(declared) == 0) return;
  checked_size(node, declared);
  for (std::size_t axes = 0; axes < declared.size(); ++axes) {
    if (size_of(without_leading(declared, axes)) == size_of(node.input_shape)) return;
  }
  refuse_edge(source, node, "the shape " + shape_text(declared));
}

void check_bias(const Node& node) {
  if (!node.has("bias")) return;
  const Tensor& bias = node["bias"];
  const std::size_t needed =
      is_dense(node.type) ? size_of(node.output_shape) : node.output_shape.front();
  if (bias.values.size() == 1 || bias.values.size() == needed) return;
  throw Error(fmt::format("{} has a bias of shape {}, but a weight of shape {}", label(node),
                          shape_text(bias.shape), shape_text(node["weight"].shape)),
              match_sizes);
}

/// Sets the shapes, reading the Input's first axes as a batch. Changes no field.
void propagate(Graph& graph, const Links& links, std::size_t batch_axes) {
  std::size_t neurons = 0;
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    Node& node = graph.nodes[n];
    const auto& sources = links.sources[n];
    const Node* source =
        !sources.empty() && sources.front() < n ? &graph.nodes[sources.front()] : nullptr;
    node.input_shape = source != nullptr ? source->output_shape : own_input_shape(node);
    if (node.type == NodeType::input)
      node.input_shape = without_leading(node.input_shape, batch_axes);
    checked_size(node, node.input_shape);
    if (node.type == NodeType::input) {
      node.output_shape = node.input_shape;
    } else if (is_dense(node.type)) {
      shape_dense(node);
    } else if (node.type == NodeType::sparse) {
      shape_sparse(node);
    } else if (is_convolution(node.type) || is_pooling(node.type)) {
      shape_spatial(node, source, batch_axes);
    } else if (node.type == NodeType::flatten) {
      shape_flatten(node, batch_axes);
    } else if (node.type == NodeType::output) {
      shape_output(node, graph.nodes[sources.front()]);
    } else {
      shape_elementwise(node, source);
    }
    // Checked here too, so that the first fault along the flow is the one reported.
    if (source != nullptr && !agree(source->output_shape, node.input_shape)) {
      refuse_edge(*source, node, "the shape " + shape_text(node.input_shape));
    }
    check_bias(node);
    const std::size_t size = checked_size(node, node.output_shape);
    neurons += is_neuron(node.type) ? size : 0;
    if (neurons > limits::neurons) {
      throw Error(fmt::format("{} takes the model above the limit of {} neurons", label(node),
                              limits::neurons),
                  "use a smaller model");
    }
  }
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    const Node& node = graph.nodes[n];
    for (const std::size_t source : links.sources[n]) {
      if (agree(graph.nodes[source].output_shape, node.input_shape)) continue;
      refuse_edge(graph.nodes[source], node, "the shape " + shape_text(node.input_shape));
    }
  }
}

/// Whether something besides a mismatch suggests that the Input's first axes are a batch.
bool may_be_batch(const Graph& graph, const Links& links, const Shape& axes) {
  if (without_ones(axes).empty()) return true;
  const auto keeps_batch = [&](std::size_t n) {
    return is_dense(graph.nodes[n].type) || is_convolution(graph.nodes[n].type);
  };
  const auto has_batch = [&](std::size_t n) {
    const Shape declared = declared_shape(graph.nodes[n], "shape");
    return declared.size() > axes.size() && std::equal(axes.begin(), axes.end(), declared.begin());
  };
  return std::ranges::all_of(links.targets.front(), keeps_batch) ||
         std::ranges::all_of(nodes_of_type(graph, NodeType::output), has_batch);
}

/// Finds the fewest batch axes with which all shapes agree. Failing that, throws the fault of the
/// reading that drops only axes of 1 and got furthest.
std::size_t find_batch_axes(Graph& graph, const Links& links, Warnings& warnings) {
  constexpr std::size_t most_batch_axes = 3;
  const Shape declared = own_input_shape(graph.nodes.front());
  std::size_t best = 0;
  std::ptrdiff_t furthest = 0;
  for (std::size_t axes = 0; axes < std::min(declared.size(), most_batch_axes + 1); ++axes) {
    const Shape batch(declared.begin(), declared.begin() + static_cast<std::ptrdiff_t>(axes));
    if (!may_be_batch(graph, links, batch)) continue;
    for (Node& node : graph.nodes) node.input_shape.clear();
    try {
      propagate(graph, links, axes);
    } catch (const Error&) {
      const auto reached = std::ranges::count_if(
          graph.nodes, [](const Node& node) { return !node.input_shape.empty(); });
      if (without_ones(batch).empty() && reached > furthest) {
        furthest = reached;
        best = axes;
      }
      continue;
    }
    if (!without_ones(batch).empty()) {
      warnings.push_back(
          fmt::format("{} has the shape {}; {} is read as a batch or time, and dropped",
                      label(graph.nodes.front()), shape_text(declared), shape_text(batch)));
    }
    return axes;
  }
  propagate(graph, links, best);
  return best;
}

/// Makes the fields say what was inferred.
void restate_fields(Node& node, std::size_t batch_axes) {
  for (const Field& field : fields_of(node.type)) {
    if (is_elementwise(field) && node.has(field.name))
      fit(node.fields.find(field.name)->second, node.input_shape);
  }
  if (node.type == NodeType::input || node.type == NodeType::output) {
    node.fields["shape"] = list_of(node.input_shape);
  } else if (node.type == NodeType::flatten) {
    const auto [first, last] = flattened_axes(node, node.input_shape.size(), batch_axes);
    node.fields["start_dim"] = scalar(static_cast<double>(first));
    node.fields["end_dim"] = scalar(static_cast<double>(last));
  } else if (is_dense(node.type)) {
    Shape& weight = node.fields["weight"].shape;
    weight = node.output_shape;
    weight.push_back(node.input_shape.back());
  } else if (is_convolution(node.type)) {
    node.fields["input_shape"] = list_of(without_leading(node.input_shape, 1));
  }
}

}  // namespace

Shape own_input_shape(const Node& node) {
  if (node.type == NodeType::input) {
    Shape shape = declared_shape(node, "shape");
    // An unknown batch size is written as -1.
    if (shape.size() > 1 && node["shape"].values.front() == -1) shape.erase(shape.begin());
    return shape.empty() ? Shape{1} : shape;
  }
  if (is_dense(node.type)) {
    Shape shape = node["weight"].shape;
    if (shape.size() < 2) {
      throw Error(fmt::format("the weight of {} has the shape {}", label(node), shape_text(shape)),
                  "store it as [outputs, inputs]");
    }
    shape.erase(shape.end() - 2);
    while (shape.size() > 1 && shape.front() == 1) shape.erase(shape.begin());
    return shape;
  }
  if (is_convolution(node.type) && node.has("input_shape")) {
    Shape shape = declared_shape(node, "input_shape");
    shape.insert(shape.begin(), input_channels(node));
    return shape;
  }
  if (is_neuron(node.type) || node.type == NodeType::scale || node.type == NodeType::delay) {
    return largest_field_shape(node);
  }
  throw Error(fmt::format("the Input does not feed {}, so its shape is unknown", label(node)),
              "add the missing edge");
}

void infer_shapes(Graph& graph, Warnings& warnings) {
  const std::size_t batch_axes = find_batch_axes(graph, Links(graph), warnings);
  for (Node& node : graph.nodes) restate_fields(node, batch_axes);
}

}  // namespace lifc::nir
