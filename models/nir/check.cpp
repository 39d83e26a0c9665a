#include "models/nir/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "models/nir/shapes.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

namespace lifc::nir {
namespace {

void check_values(const Node& node, const Field& field) {
  const Tensor& tensor = node[field.name];
  if (limits::product(tensor.shape, limits::weights) != tensor.values.size() ||
      (tensor.values.empty() && field.name != "shape")) {
    throw Error(fmt::format("the {} of {} has the shape {} and {}", field.name, label(node),
                            shape_text(tensor.shape), counted(tensor.values.size(), "value")),
                "give the field one value for each element of a shape that is not empty");
  }
  for (std::size_t i = 0; i < tensor.values.size(); ++i) {
    const double value = tensor.values[i];
    const auto refuse = [&](std::string_view fault, const std::string& help) {
      throw Error(fmt::format("the {} of {} holds {} at index {}, which is {}", field.name,
                              label(node), value, i, fault),
                  help);
    };
    if (field.role == Role::whole) {
      if (value == std::floor(value) && std::abs(value) <= limits::neurons) continue;
      refuse(fmt::format("not a whole number within the limit of {}", limits::neurons),
             "correct the value");
    }
    if (std::abs(value) <= std::numeric_limits<float>::max()) continue;
    if (std::isnan(value))
      refuse("not a number (NaN)", "training has probably diverged; export an earlier checkpoint");
    if (field.role == Role::unbounded) continue;
    refuse("not finite in float32",
           field.name == "v_threshold"
               ? "use an LI or I node for neurons that never fire"
               : "training has probably diverged; export an earlier checkpoint");
  }
}

void check_fields(Node& node) {
  const std::span<const Field> fields = fields_of(node.type);
  for (const auto& entry : node.fields) {
    if (std::ranges::find(fields, entry.first, &Field::name) != fields.end()) continue;
    throw Error(fmt::format("{} has the unknown field {}", label(node), quote(entry.first)),
                "remove it");
  }
  for (const Field& field : fields) {
    if (node.has(field.name)) {
      check_values(node, field);
    } else if (field.required) {
      throw Error(fmt::format("{} lacks the field {}", label(node), quote(field.name)),
                  "export the model again");
    } else if (field.fallback) {
      node.fields.emplace(field.name, scalar(*field.fallback));
    }
  }
}

/// Exporters repeat edges by mistake, and NIR's own reader refuses that.
void merge_repeated_edges(Graph& graph, Warnings& warnings) {
  std::ranges::sort(graph.edges);
  const auto repeated = std::ranges::adjacent_find(graph.edges);
  if (repeated == graph.edges.end()) return;
  warnings.push_back(fmt::format("the edge from {} to {} is repeated; a repeated edge counts once",
                                 quote(repeated->source), quote(repeated->target)));
  graph.edges.erase(std::unique(graph.edges.begin(), graph.edges.end()), graph.edges.end());
}

/// Removes Input and Output nodes that lie within the graph. One that cannot go without merging
/// or multiplying edges becomes a Flatten that changes nothing.
void remove_ports(Graph& graph) {
  const Links links(graph);
  std::vector<std::set<std::size_t>> sources;
  std::vector<std::set<std::size_t>> targets;
  for (const auto& ends : links.sources) sources.emplace_back(ends.begin(), ends.end());
  for (const auto& ends : links.targets) targets.emplace_back(ends.begin(), ends.end());
  std::set<std::string> removed;
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    Node& node = graph.nodes[n];
    if (!(node.type == NodeType::input && !links.sources[n].empty()) &&
        !(node.type == NodeType::output && !links.targets[n].empty())) {
      continue;
    }
    node = {node.name, NodeType::flatten, {{"start_dim", scalar(-1)}}};
    bool stays = (sources[n].size() != 1 && targets[n].size() != 1) || sources[n].contains(n);
    for (const std::size_t source : sources[n]) {
      for (const std::size_t target : targets[n]) stays = stays || targets[source].contains(target);
    }
    if (stays) continue;
    for (const std::size_t source : sources[n]) {
      targets[source].erase(n);
      targets[source].insert(targets[n].begin(), targets[n].end());
    }
    for (const std::size_t target : targets[n]) {
      sources[target].erase(n);
      sources[target].insert(sources[n].begin(), sources[n].end());
    }
    targets[n].clear();
    removed.insert(node.name);
  }
  graph.edges.clear();
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    for (const std::size_t target : targets[n]) {
      graph.edges.push_back({graph.nodes[n].name, graph.nodes[target].name});
    }
  }
  std::erase_if(graph.nodes, [&](const Node& node) { return removed.contains(node.name); });
}

/// Gives a graph without an Input or Output one, at its only node without edges on that side.
void add_missing_end(Graph& graph, NodeType type) {
  if (!nodes_of_type(graph, type).empty()) return;
  const bool input = type == NodeType::input;
  const Links links(graph);
  const auto& ends = input ? links.sources : links.targets;
  const auto open = [](const std::vector<std::size_t>& edges) { return edges.empty(); };
  if (std::ranges::count_if(ends, open) != 1) {
    throw Error(fmt::format("the graph has no {} node", name_of(type)), "add one, with its edge");
  }
  const Node& node =
      graph.nodes[static_cast<std::size_t>(std::ranges::find_if(ends, open) - ends.begin())];
  Node end{input ? "input" : "output", type};
  while (std::ranges::find(graph.nodes, end.name, &Node::name) != graph.nodes.end())
    end.name += '_';
  if (input) end.fields["shape"] = list_of(own_input_shape(node));
  graph.edges.push_back(input ? Edge{end.name, node.name} : Edge{node.name, end.name});
  graph.nodes.push_back(std::move(end));
}

/// An exporter that loses track of a signal ends it at an Output, and gives the node that took it
/// an Input named after that node.
void refuse_cut(const Graph& graph, const std::vector<std::size_t>& inputs) {
  const Links links(graph);
  const auto is_made_for = [&](std::size_t end, const char* prefix,
                               const std::vector<std::size_t>& others) {
    return others.size() == 1 && graph.nodes[end].name == prefix + graph.nodes[others[0]].name;
  };
  const auto is_made = [&](std::size_t n) { return is_made_for(n, "input_", links.targets[n]); };
  const auto is_loose_end = [&](std::size_t n) {
    return links.sources[n].size() > 1 || is_made_for(n, "output_", links.sources[n]);
  };
  const auto made = std::ranges::find_if(inputs, is_made);
  if (made == inputs.end() || std::ranges::all_of(inputs, is_made) ||
      std::ranges::none_of(nodes_of_type(graph, NodeType::output), is_loose_end))
    return;
  throw Error(
      fmt::format("the exporter cut the graph before {}, at a view, a functional call or a sum "
                  "that it could not follow, and added the Input {} there",
                  label(graph.nodes[links.targets[*made][0]]), quote(graph.nodes[*made].name)),
      "pass the live module to lifc.compile in Python; or, if that is a real input, rename it");
}

void check_ends(const Graph& graph) {
  const std::vector<std::size_t> inputs = nodes_of_type(graph, NodeType::input);
  refuse_cut(graph, inputs);
  const std::vector<std::size_t> distance = distances(Links(graph).targets, inputs);
  for (const std::size_t output : nodes_of_type(graph, NodeType::output)) {
    if (distance[output] != unreachable) continue;
    throw Error(fmt::format("no path leads from an Input to {}", label(graph.nodes[output])),
                "add the missing edge");
  }
}

/// Orders the nodes by reverse postorder from the Inputs; those that they do not feed come last.
void sort_by_flow(Graph& graph) {
  std::ranges::sort(graph.nodes, {}, &Node::name);
  const Links links(graph);
  std::vector<std::size_t> roots = nodes_of_type(graph, NodeType::input);
  std::ranges::reverse(roots);
  const std::size_t inputs = roots.size();
  for (const bool fed : {false, true}) {
    for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
      if (links.sources[n].empty() != fed) roots.push_back(n);
    }
  }
  std::vector<bool> seen(graph.nodes.size());
  std::vector<Node> sorted;
  std::ptrdiff_t first = 0;
  for (std::size_t k = 0; k < roots.size(); ++k) {
    const std::size_t root = roots[k];
    if (seen[root]) continue;
    seen[root] = true;
    std::vector<std::pair<std::size_t, std::size_t>> stack{{root, links.targets[root].size()}};
    while (!stack.empty()) {
      auto& [node, left] = stack.back();
      if (left == 0) {
        sorted.push_back(std::move(graph.nodes[node]));
        stack.pop_back();
      } else if (const std::size_t next = links.targets[node][--left]; !seen[next]) {
        seen[next] = true;
        stack.emplace_back(next, links.targets[next].size());
      }
    }
    if (k + 1 >= inputs)
      std::reverse(sorted.begin() + std::exchange(first, std::ssize(sorted)), sorted.end());
  }
  graph.nodes = std::move(sorted);
}

/// Removes the nodes that feed no Output, and returns their names.
std::vector<std::string> keep_feeders(Graph& graph) {
  const std::vector<std::size_t> distance =
      distances(Links(graph).sources, nodes_of_type(graph, NodeType::output));
  std::set<std::string> gone;
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    if (distance[n] == unreachable) gone.insert(graph.nodes[n].name);
  }
  std::erase_if(graph.nodes, [&](const Node& node) { return gone.contains(node.name); });
  std::erase_if(graph.edges, [&](const Edge& edge) { return gone.contains(edge.target); });
  sort_by_flow(graph);
  return {gone.begin(), gone.end()};
}

}  // namespace

void check_graph(Graph& graph, Warnings& warnings) {
  if (graph.nodes.size() > limits::populations || graph.edges.size() > limits::projections) {
    throw Error(fmt::format("the graph is above the limit of {} nodes or {} edges",
                            limits::populations, limits::projections),
                "merge small layers");
  }
  std::ranges::sort(graph.nodes, {}, &Node::name);
  merge_repeated_edges(graph, warnings);
  remove_ports(graph);
  for (Node& node : graph.nodes) check_fields(node);
  add_missing_end(graph, NodeType::input);
  add_missing_end(graph, NodeType::output);
  const auto idle = keep_feeders(graph);
  check_ends(graph);
  if (!idle.empty()) {
    warnings.push_back(fmt::format(
        "node {}{} cannot reach the output and is left out", quote(idle.front()),
        idle.size() > 1 ? fmt::format(", like {},", counted(idle.size() - 1, "other node")) : ""));
  }
  std::ranges::sort(graph.edges);
  infer_shapes(graph, warnings);
}

}  // namespace lifc::nir
