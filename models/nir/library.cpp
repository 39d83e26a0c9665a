#include "models/nir/library.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::nir {
namespace {

// From the sources of snnTorch 1.0.0, Norse 1.1.0, Sinabs 3.1.3, SpikingJelly 2.0.0, Rockpool 3.1.0
// and Spyx 1.0.0.
constexpr std::array<Library, 7> libraries{{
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

void repair_export(Graph& graph, const Library& library, Warnings& warnings) {
  if (library.source == Source::spyx) bypass_recurrent_weights(graph, warnings);
}

}  // namespace lifc::nir
