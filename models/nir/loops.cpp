#include "models/nir/loops.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

namespace lifc::nir {
namespace {

using Nodes = std::vector<std::size_t>;

class LoopCutter {
 public:
  LoopCutter(const Graph& graph, const Links& links, const std::vector<bool>& lags)
      : graph_(graph),
        links_(links),
        from_input_(distances(links.targets, nodes_of_type(graph, NodeType::input))),
        to_output_(distances(links.sources, nodes_of_type(graph, NodeType::output))),
        sources_(links.sources),
        part_(graph.nodes.size()) {
    for (Nodes& sources : sources_) std::erase_if(sources, [&](std::size_t n) { return lags[n]; });
  }

  EdgeSet cut(bool before_weights, Warnings& warnings) {
    Nodes all(graph_.nodes.size());
    for (std::size_t n = 0; n < all.size(); ++n) all[n] = n;
    std::vector<Nodes> pending = loops_among(all);
    while (!pending.empty()) {
      throw_if_interrupted();
      const Nodes loop = std::move(pending.back());
      pending.pop_back();
      const std::size_t entry = choose_entry(loop, warnings);
      for (const std::size_t source : Nodes(sources_[entry])) {
        if (part_[source] == part_[entry]) cut_edge(source, entry, before_weights);
      }
      for (Nodes& inner : loops_among(loop)) pending.push_back(std::move(inner));
    }
    return std::move(cut_);
  }

 private:
  /// Returns the strongly connected sets that hold a cycle, by Tarjan's method without recursion,
  /// and gives every set its own `part_`. All of `nodes` must be in one part.
  std::vector<Nodes> loops_among(const Nodes& nodes) {
    const std::size_t open = part_[nodes.front()];
    Nodes number(part_.size());
    Nodes lowest(part_.size());
    std::size_t visited = 0;
    Nodes waiting;
    std::vector<Nodes> loops;
    for (const std::size_t root : nodes) {
      if (number[root] != 0) continue;
      std::vector<std::pair<std::size_t, std::size_t>> path{{root, 0}};
      while (!path.empty()) {
        const auto [node, next] = path.back();
        if (number[node] == 0) {
          number[node] = lowest[node] = ++visited;
          waiting.push_back(node);
        }
        if (next < sources_[node].size()) {
          const std::size_t source = sources_[node][next];
          if (part_[source] == open && number[source] == 0) {
            path.emplace_back(source, 0);
            continue;
          }
          if (part_[source] == open) lowest[node] = std::min(lowest[node], lowest[source]);
          ++path.back().second;
          continue;
        }
        path.pop_back();
        if (lowest[node] != number[node]) continue;
        Nodes members;
        ++parts_;
        do {
          members.push_back(waiting.back());
          part_[waiting.back()] = parts_;
          waiting.pop_back();
        } while (members.back() != node);
        if (members.size() > 1 || std::ranges::binary_search(sources_[node], node)) {
          loops.push_back(std::move(members));
        }
      }
    }
    return loops;
  }

  bool fed_from_outside(std::size_t node) const {
    return std::ranges::any_of(links_.sources[node], [&](std::size_t source) {
      return part_[source] != part_[node] && !cut_.contains({source, node});
    });
  }

  /// Of the nodes at which signals enter, takes the one furthest from the output, so that the way
  /// through the loop stays without delay.
  std::size_t choose_entry(const Nodes& loop, Warnings& warnings) const {
    const auto rank = [&](std::size_t n) {
      return std::tuple(!fed_from_outside(n), unreachable - to_output_[n], from_input_[n], n);
    };
    const std::size_t entry = std::ranges::min(loop, {}, rank);
    const std::string name = quote(graph_.nodes[entry].name);
    if (std::ranges::count_if(loop, [&](std::size_t n) { return fed_from_outside(n); }) > 1) {
      warnings.push_back(
          fmt::format("signals enter a loop at several nodes; its step of delay is on the way back "
                      "to {}, and a Delay node would put it elsewhere",
                      name));
    }
    for (const std::size_t n : loop) {
      const Node& node = graph_.nodes[n];
      if (node.type != NodeType::delay || node["delay"].is_all(0)) continue;
      warnings.push_back(
          fmt::format("{} leaves some elements without delay, so the loop back to {} takes one "
                      "more step for all",
                      label(node), name));
    }
    return entry;
  }

  void cut_edge(std::size_t source, std::size_t target, bool before_weights) {
    // A node that only hands feedback on may as well receive it late.
    const std::size_t entry = target;
    while (before_weights && source != entry && !is_neuron(graph_.nodes[source].type) &&
           links_.targets[source].size() == 1 && links_.sources[source].size() == 1) {
      target = source;
      source = links_.sources[source].front();
    }
    cut_.emplace(source, target);
    std::erase(sources_[target], source);
  }

  const Graph& graph_;
  const Links& links_;
  Nodes from_input_;
  Nodes to_output_;
  /// The edges that still have no delay.
  std::vector<Nodes> sources_;
  Nodes part_;
  std::size_t parts_ = 0;
  EdgeSet cut_;
};

}  // namespace

EdgeSet feedback_edges(const Graph& graph, const Links& links, const std::vector<bool>& lags,
                       bool before_weights, Warnings& warnings) {
  return LoopCutter(graph, links, lags).cut(before_weights, warnings);
}

}  // namespace lifc::nir
