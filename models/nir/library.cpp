#include "models/nir/library.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::nir {
namespace {

// From the sources of snnTorch 1.0.0, Norse 1.1.0, Sinabs 3.1.3, SpikingJelly 2.0.0, Rockpool 3.1.0
// and Spyx 1.0.0, and of NIR's converter for lava-dl. hxtorch's files are in milliseconds.
constexpr std::array<Library, 9> libraries{{
    {},
    {Source::snntorch, "snntorch", 1e-4, Reset::subtract_delayed},
    {.source = Source::norse,
     .name = "norse",
     .dt = 1e-3,
     .reset = Reset::zero,
     .starts_at_rest = true,
     .late_feedback_bias = true},
    {.source = Source::sinabs,
     .name = "sinabs",
     .dt = 1,
     .reset = Reset::subtract,
     .comparison = Comparison::ge,
     .message = Message::count,
     .exponential = true,
     .late_feedback_bias = true},
    {.source = Source::spikingjelly,
     .name = "spikingjelly",
     .dt = 1e-4,
     .reset = Reset::zero,
     .comparison = Comparison::ge,
     .starts_at_rest = true},
    {.source = Source::rockpool,
     .name = "rockpool",
     .dt = 1e-3,
     .reset = Reset::subtract,
     .comparison = Comparison::ge,
     .message = Message::count,
     .exponential = true},
    {.source = Source::spyx,
     .name = "spyx",
     .dt = 1,
     .reset = Reset::subtract_delayed,
     .late_spikes = true,
     .channels_last = true},
    {.source = Source::hxtorch,
     .name = "hxtorch",
     .dt = 1e-3,
     .reset = Reset::zero,
     .starts_at_rest = true,
     .late_current = true},
    {Source::lava_dl, "lava-dl", 1e-4, Reset::zero, Comparison::ge},
}};

/// Spyx's exporter sends a recurrent layer's input through the recurrent weights.
void bypass_recurrent_weights(Graph& graph, Warnings& warnings) {
  const std::set<Edge> edges(graph.edges.begin(), graph.edges.end());
  constexpr std::string_view suffix = ".w_rec";
  for (Edge& edge : graph.edges) {
    if (!edge.target.ends_with(suffix)) continue;
    const std::string layer = edge.target.substr(0, edge.target.size() - suffix.size());
    const std::string neuron = layer + ".lif";
    if (edge.source != layer + ".input" || edges.contains({edge.source, neuron}) ||
        !edges.contains({edge.target, neuron}) || !edges.contains({neuron, edge.target})) {
      continue;
    }
    warnings.push_back(fmt::format(
        "the file sends the input of {} through its recurrent weights; it goes straight to the "
        "neurons, as in Spyx",
        quote(neuron)));
    edge.target = neuron;
  }
}

/// Whether a node's r is its decay at a step of 1, as Spyx writes it.
bool holds_decay(const Node& node) {
  if (!node.has("r") || !node.has("tau") || node["r"].values.empty() ||
      node["r"].values.size() != node["tau"].values.size())
    return false;
  return std::ranges::equal(node["r"].values, node["tau"].values, [](double r, double tau) {
    return std::abs(r - (1 - 1 / tau)) <= 1e-4;
  });
}

/// Spyx's exporter for Haiku writes matrices as [inputs, outputs], and a readout's decay as its r.
void transpose_haiku_weights(Graph& graph, Warnings& warnings) {
  const Links links(graph);
  bool transposed = false;
  bool upright = false;
  bool has_spyx_neurons = false;
  const Node* doubtful = nullptr;
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    Node& node = graph.nodes[n];
    has_spyx_neurons |= holds_decay(node);
    if (node.type == NodeType::li && holds_decay(node)) {
      node.fields["r"] = scalar(1);
      transposed = true;
    }
    if (!is_dense(node.type) || !node.has("weight") || node["weight"].shape.size() != 2) continue;
    if (node.name.starts_with("linear")) doubtful = &node;
    const Shape& shape = node["weight"].shape;
    for (const std::size_t target : links.targets[n]) {
      const Node& next = graph.nodes[target];
      if (!next.has("v_threshold") && !next.has("v_leak")) continue;
      const std::size_t size = next[next.has("v_leak") ? "v_leak" : "v_threshold"].values.size();
      upright |= size == shape[0] && size != shape[1];
      transposed |= size == shape[1] && size != shape[0];
    }
  }
  if (!upright && !transposed && doubtful != nullptr && has_spyx_neurons) {
    throw Error(fmt::format("{} is square, and Spyx for Haiku writes weights as [inputs, outputs], "
                            "so their layout is unknown",
                            label(*doubtful)),
                "store the weights as [outputs, inputs], and give those nodes names that do not "
                "start with 'linear'");
  }
  if (upright || !transposed) return;
  warnings.emplace_back(
      "the weights are [inputs, outputs], as Spyx for Haiku writes them, and are transposed");
  for (Node& node : graph.nodes) {
    if (!is_dense(node.type) || !node.has("weight") || node["weight"].shape.size() != 2) continue;
    Tensor& weight = node.fields["weight"];
    const Tensor stored =
        std::exchange(weight, {{weight.shape[1], weight.shape[0]}, weight.values});
    for (std::size_t k = 0; k < stored.values.size(); ++k)
      weight.values[k % stored.shape[1] * stored.shape[0] + k / stored.shape[1]] = stored.values[k];
  }
}

}  // namespace

const Library& find_library(const std::optional<std::string>& name) {
  if (!name) return libraries.front();
  const auto* const found =
      std::ranges::find(libraries.begin() + 1, libraries.end(), *name, &Library::name);
  if (found != libraries.end()) return *found;
  throw Error(fmt::format("unknown library {}", quote(*name)),
              fmt::format("{} takes ", option("from")) + library_names());
}

std::string library_names() {
  std::string names;
  for (const Library& library : libraries) {
    if (!names.empty()) names += &library == &libraries.back() ? " or " : ", ";
    names += library.name;
  }
  return names;
}

std::vector<bool> plain_leaky_nodes(const Graph& graph, const Library& library) {
  std::vector<bool> plain(graph.nodes.size());
  if (library.source != Source::snntorch) return plain;
  const Links links(graph);
  for (std::size_t n = 0; n < plain.size(); ++n) {
    const auto feeds_back = [&](std::size_t source) {
      return std::ranges::count(links.sources[source], n) > 0;
    };
    plain[n] = graph.nodes[n].type != NodeType::cuba_lif &&
               std::ranges::none_of(links.sources[n], feeds_back);
  }
  return plain;
}

void repair_export(Graph& graph, const Library& library, bool names_library, Warnings& warnings) {
  if (library.source != Source::spyx) return;
  bypass_recurrent_weights(graph, warnings);
  if (!names_library) transpose_haiku_weights(graph, warnings);
  // For 'SAME', it stores the padding of both sides together.
  for (Node& node : graph.nodes)
    node.same_padding |= is_pooling(node.type) && node.has("padding") && !node["padding"].is_all(0);
}

}  // namespace lifc::nir
