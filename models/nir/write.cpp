#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "models/nir/geometry.h"
#include "models/nir/graph.h"
#include "models/nir/model.h"
#include "runtime/base/text.h"
#include "runtime/hdf5/file.h"

// Python's reader is strict: every field has its full shape, and shapes agree exactly along edges.

namespace lifc {
namespace {

using namespace nir;
using hdf5::NumberType;
using hdf5::Object;

/// Beyond this many weights, a grouped convolution is not written as one group.
constexpr std::size_t most_merged_weights = std::size_t{1} << 24;

/// Stores the values as float32 where that is exact.
Object reals(std::string name, const Tensor& tensor, const Shape& shape) {
  std::vector<double> values(size_of(shape));
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = tensor.at(i);
  const bool narrow = std::ranges::all_of(
      tensor.values, [](double value) { return static_cast<float>(value) == value; });
  return hdf5::numbers(std::move(name), shape, std::move(values),
                       narrow ? NumberType::float32 : NumberType::float64);
}

Object wholes(std::string name, const Tensor& tensor, const Shape& shape) {
  Object object = reals(std::move(name), tensor, shape);
  object.type = NumberType::int64;
  return object;
}

Object whole(std::string name, std::size_t value) {
  return wholes(std::move(name), scalar(static_cast<double>(value)), {});
}

void add_metadata(Object& group, std::vector<Object> entries) {
  if (entries.empty()) return;
  group.children.push_back(hdf5::group("metadata"));
  group.children.back().children.push_back(hdf5::group("lifc", std::move(entries)));
}

Object field_object(const Node& node, const Field& field) {
  const std::string name(field.name);
  // Only a pooling's stride can be absent.
  const Tensor& tensor = node[node.has(name) ? name : "kernel_size"];
  if (name == "padding" && node.same_padding && is_convolution(node.type))
    return hdf5::text(name, "same");
  if (name == "weight") return reals(name, tensor, tensor.shape);
  if (name == "bias" && is_convolution(node.type))
    return reals(name, tensor, {node.output_shape.front()});
  if (field.role != Role::whole) return reals(name, tensor, node.output_shape);
  if (name == "shape" || !is_standard(node.type)) return wholes(name, tensor, tensor.shape);
  const bool pair = name != "groups" && (node.type == NodeType::conv2d || is_pooling(node.type));
  return wholes(name, tensor, pair ? Shape{2} : Shape{});
}

Object node_object(const std::string& key, Node node, std::vector<Object> metadata = {}) {
  if (key != node.name) metadata.push_back(hdf5::text("name", node.name));
  if (node.reset) metadata.push_back(hdf5::text("reset", std::string(name_of(*node.reset))));
  if (node.comparison)
    metadata.push_back(hdf5::text("fire", std::string(name_of(*node.comparison))));
  if (node.has("groups") && !node["groups"].is_all(1)) {
    // Python's reader miscounts the input channels of a grouped convolution.
    const auto groups = static_cast<std::size_t>(node["groups"].at(0));
    if (node["weight"].values.size() * groups <= most_merged_weights) {
      merge_groups(node);
      metadata.push_back(whole("groups", groups));
    }
  }
  Object group = hdf5::group(key, {hdf5::text("type", std::string(name_of(node.type)))});
  for (const Field& field : fields_of(node.type)) {
    if (node.has(field.name) || field.name == "stride")
      (field.is_metadata ? metadata : group.children).push_back(field_object(node, field));
  }
  if (node.type == NodeType::flatten) {
    group.children.push_back(
        wholes("input_type", list_of(node.input_shape), {node.input_shape.size()}));
  }
  add_metadata(group, std::move(metadata));
  return group;
}

/// Gives each node a name that HDF5 and Python can hold.
class Keys {
 public:
  explicit Keys(const Graph& graph) {
    for (const Node& node : graph.nodes) taken_.insert(node.name);
    for (const Node& node : graph.nodes) {
      std::string key = node.name;
      std::ranges::replace(key, '/', '_');
      std::string plain = key;
      std::erase_if(plain, [](char c) { return c == '\\' || (c > 0 && c < ' '); });
      if (printable(plain) != plain) key = printable(key);
      const bool usable = key == node.name && !key.empty() && key != ".";
      keys_[node.name] = usable ? key : fresh(key + "_");
    }
  }

  const std::string& operator[](const std::string& name) const { return keys_.at(name); }

  std::string fresh(const std::string& stem) {
    std::string key = stem;
    while (!taken_.insert(key).second) key = fmt::format("{}{}", stem, ++counter_);
    return key;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, std::string> keys_;
  std::size_t counter_ = 0;
};

std::vector<Object> settings_objects(const ModelSettings& settings) {
  std::vector<Object> entries;
  const auto add_text = [&](const char* key, std::string_view value) {
    entries.push_back(hdf5::text(key, std::string(value)));
  };
  if (settings.source) add_text("from", *settings.source);
  if (settings.dt) entries.push_back(hdf5::numbers("dt", {}, {*settings.dt}));
  if (settings.reset) add_text("reset", name_of(*settings.reset));
  if (settings.comparison) add_text("fire", name_of(*settings.comparison));
  if (settings.initial_potential)
    entries.push_back(hdf5::numbers("u0", {}, {*settings.initial_potential}));
  if (settings.floor) entries.push_back(hdf5::numbers("floor", {}, {*settings.floor}));
  if (settings.max_spikes) entries.push_back(whole("max-spikes", *settings.max_spikes));
  if (settings.steps) entries.push_back(whole("steps", *settings.steps));
  if (settings.decoder) add_text("decode", name_of(*settings.decoder));
  if (settings.classes) entries.push_back(whole("classes", *settings.classes));
  for (const auto& [key, value] : settings_of(settings.binning)) add_text(key.c_str(), value);
  if (settings.output_node) add_text("output", *settings.output_node);
  return entries;
}

}  // namespace

bool is_standard_nir(const Model& model) {
  return std::ranges::all_of(model.graph->nodes, is_standard, &Node::type);
}

std::string model_bytes(const Model& model) {
  const Graph& graph = *model.graph;
  Keys keys(graph);
  Object nodes = hdf5::group("nodes");
  for (const Node& node : graph.nodes) nodes.children.push_back(node_object(keys[node.name], node));

  const Links links(graph);
  std::vector<std::string> ends;
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    const Node& source = graph.nodes[n];
    for (const std::size_t t : links.targets[n]) {
      const Node& target = graph.nodes[t];
      ends.push_back(keys[source.name]);
      if (source.output_shape != target.input_shape && target.input_shape.size() == 1) {
        const std::string key = keys.fresh(keys[source.name] + ".flatten");
        const Node flatten{.name = key,
                           .type = NodeType::flatten,
                           .fields = {{"start_dim", scalar(0)}, {"end_dim", scalar(-1)}},
                           .input_shape = source.output_shape};
        nodes.children.push_back(node_object(key, flatten, {whole("added", 1)}));
        ends.insert(ends.end(), 2, key);
      }
      ends.push_back(keys[target.name]);
    }
  }

  Object top = hdf5::group(
      "node", {hdf5::text("type", "NIRGraph"), hdf5::strings("edges", {ends.size() / 2, 2}, ends)});
  top.children.push_back(std::move(nodes));
  add_metadata(top, settings_objects(model.settings));
  Object root = hdf5::group("", {hdf5::text("version", "1.0.7")});
  root.children.push_back(std::move(top));
  return hdf5::file_bytes(root);
}

}  // namespace lifc
