#include "models/nir/graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::nir {
namespace {

struct TypeEntry {
  std::string_view name;
  std::vector<Field> fields;
};

/// In the order of `NodeType`.
const std::vector<TypeEntry>& type_table() {
  static const std::vector<TypeEntry> table = [] {
    const Field weight{"weight", Role::weights};
    const Field bias{"bias", Role::weights, false, 0};
    const Field padding{"padding", Role::whole, false, 0};
    const std::vector<Field> convolution{weight,
                                         bias,
                                         {"stride", Role::whole, false, 1},
                                         padding,
                                         {"dilation", Role::whole, false, 1},
                                         {"groups", Role::whole, false, 1},
                                         {"input_shape", Role::whole, false}};
    const std::vector<Field> pooling{
        {"kernel_size", Role::whole}, {"stride", Role::whole, false}, padding};
    const Field r{"r", Role::unbounded};
    const Field tau{"tau", Role::unbounded};
    const Field tau_syn{"tau_syn", Role::unbounded};
    const Field tau_mem{"tau_mem", Role::unbounded};
    const Field w_in{"w_in", Role::unbounded, false, 1};
    const Field v_leak{"v_leak"};
    const Field v_threshold{"v_threshold"};
    const Field v_reset{"v_reset", Role::elementwise, false, 0};
    const Field u0{"u0", Role::elementwise, false, {}, true};
    const Field floor{"floor", Role::elementwise, false, {}, true};
    const Field max_spikes{"max_spikes", Role::unbounded, false, {}, true};
    std::vector<Field> adaptive{v_threshold,
                                {"alpha", Role::elementwise, false},
                                {"w0", Role::elementwise, false, 0},
                                u0,
                                floor};
    for (const TermField& field : term_fields())
      adaptive.push_back({field.name, Role::elementwise, false});
    return std::vector<TypeEntry>{
        {"Input", {{"shape", Role::whole}}},
        {"Output", {{"shape", Role::whole, false}}},
        {"Linear", {weight}},
        {"Affine", {weight, {"bias", Role::weights}}},
        {"Scale", {{"scale"}}},
        {"Conv1d", convolution},
        {"Conv2d", convolution},
        {"SumPool2d", pooling},
        {"AvgPool2d", pooling},
        {"MaxPool2d",
         {{"kernel_size", Role::whole},
          {"stride", Role::whole},
          padding,
          {"dilation", Role::whole},
          {"shape", Role::whole},
          {"output_size", Role::whole}}},
        {"Sparse",
         {weight, {"rows", Role::whole}, {"columns", Role::whole}, {"shape", Role::whole}}},
        {"Flatten", {{"start_dim", Role::whole, false, 0}, {"end_dim", Role::whole, false, -1}}},
        {"Delay", {{"delay"}}},
        {"Threshold", {{"threshold"}}},
        {"I", {{"r"}, u0, floor}},
        {"IF", {{"r"}, v_threshold, v_reset, u0, floor, max_spikes}},
        {"LI", {tau, r, v_leak, u0, floor}},
        {"LIF", {tau, r, v_leak, v_threshold, v_reset, u0, floor, max_spikes}},
        {"CubaLI", {tau_syn, tau_mem, r, v_leak, w_in, u0, floor}},
        {"CubaLIF",
         {tau_syn, tau_mem, r, v_leak, w_in, v_threshold, v_reset, u0, floor, max_spikes}},
        {"Adaptive", adaptive},
    };
  }();
  return table;
}

}  // namespace

bool Tensor::is_all(double value) const {
  return std::ranges::all_of(values, [&](double element) { return element == value; });
}

Tensor scalar(double value) { return {{}, {value}}; }

Tensor list(std::vector<double> values) { return {{values.size()}, std::move(values)}; }

Tensor list_of(const Shape& extents) { return list({extents.begin(), extents.end()}); }

std::span<const Field> fields_of(NodeType type) {
  return type_table()[static_cast<std::size_t>(type)].fields;
}

std::string_view name_of(NodeType type) {
  return type_table()[static_cast<std::size_t>(type)].name;
}

NodeType parse_node_type(std::string_view text, std::string_view node) {
  std::string choices;
  for (std::size_t i = 0; i < type_table().size(); ++i) {
    if (type_table()[i].name == text) return static_cast<NodeType>(i);
    if (is_standard(static_cast<NodeType>(i))) choices += fmt::format("{}, ", type_table()[i].name);
  }
  throw Error(
      fmt::format("node {} has the type {}, which NIR does not define", quote(node), quote(text)),
      fmt::format("build the model from {}and NIRGraph", choices));
}

bool is_standard(NodeType type) {
  return type != NodeType::max_pool2d && type != NodeType::sparse && type != NodeType::adaptive;
}

const std::vector<TermField>& term_fields() {
  static const std::vector<TermField> fields = [] {
    constexpr std::array targets{"voltage", "adaptation", "threshold"};
    constexpr std::array sources{"voltage", "adaptation", "inflow", "one"};
    std::vector<TermField> all;
    for (const bool after_spike : {false, true}) {
      for (std::size_t to = 0; to < targets.size(); ++to) {
        for (std::size_t from = 0; from < sources.size(); ++from) {
          all.push_back(
              {fmt::format("{}_from_{}{}", targets.at(to), sources.at(from),
                           after_spike ? "_after_spike" : ""),
               {static_cast<TermTarget>(to), static_cast<TermSource>(from), after_spike}});
        }
      }
    }
    return all;
  }();
  return fields;
}

bool fires(NodeType type) {
  return resets(type) || type == NodeType::threshold || type == NodeType::adaptive;
}

bool is_neuron(NodeType type) { return type >= NodeType::threshold; }

bool resets(NodeType type) {
  return type == NodeType::integrate_and_fire || type == NodeType::lif ||
         type == NodeType::cuba_lif;
}

bool is_dense(NodeType type) { return type == NodeType::linear || type == NodeType::affine; }

bool is_convolution(NodeType type) { return type == NodeType::conv1d || type == NodeType::conv2d; }

bool is_pooling(NodeType type) {
  return type == NodeType::sum_pool2d || type == NodeType::avg_pool2d ||
         type == NodeType::max_pool2d;
}

std::string label(const Node& node) {
  return fmt::format("{} node {}", name_of(node.type), quote(node.name));
}

std::size_t size_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

Links::Links(const Graph& graph) : sources(graph.nodes.size()), targets(graph.nodes.size()) {
  std::map<std::string_view, std::size_t> index;
  for (const Node& node : graph.nodes) {
    if (index.emplace(node.name, index.size()).second) continue;
    throw Error(fmt::format("two nodes are called {}", quote(node.name)), "rename one of them");
  }
  for (const Edge& edge : graph.edges) {
    for (const std::string& end : {edge.source, edge.target}) {
      if (index.contains(end)) continue;
      throw Error(fmt::format("the edge from {} to {} is dangling: there is no node {}",
                              quote(edge.source), quote(edge.target), quote(end)),
                  "remove the edge, or correct the name");
    }
    sources[index[edge.target]].push_back(index[edge.source]);
    targets[index[edge.source]].push_back(index[edge.target]);
  }
  for (auto& ends : sources) std::ranges::sort(ends);
  for (auto& ends : targets) std::ranges::sort(ends);
}

std::vector<std::size_t> distances(const std::vector<std::vector<std::size_t>>& next,
                                   std::vector<std::size_t> starts) {
  std::vector<std::size_t> distance(next.size(), unreachable);
  std::vector<std::size_t> queue = std::move(starts);
  for (const std::size_t start : queue) distance[start] = 0;
  for (std::size_t k = 0; k < queue.size(); ++k) {
    for (const std::size_t node : next[queue[k]]) {
      if (distance[node] != unreachable) continue;
      distance[node] = distance[queue[k]] + 1;
      queue.push_back(node);
    }
  }
  return distance;
}

std::vector<std::size_t> nodes_of_type(const Graph& graph, NodeType type) {
  std::vector<std::size_t> found;
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    if (graph.nodes[n].type == type) found.push_back(n);
  }
  return found;
}

}  // namespace lifc::nir
