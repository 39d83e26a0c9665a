#include "models/nir/library.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "runtime/base/error.h"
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
     .late_spikes = true},
}};

/// Returns the value that `solve(tau, r)` gives for every leaky neuron, if there is one. Neurons
/// with r = 1 say nothing, since several exporters write that whatever the step.
template <class Solve>
std::optional<double> common_step(const Graph& graph, bool leaky, Solve solve) {
  std::optional<double> common;
  for (const Node& node : graph.nodes) {
    const Tensor* tau = membrane_tau(node);
    if (!node.has("r") || (tau != nullptr) != leaky || (leaky && node["r"].is_all(1))) continue;
    const std::size_t count = std::max(node["r"].values.size(), leaky ? tau->values.size() : 1);
    for (std::size_t i = 0; i < count; ++i) {
      if (leaky && std::isinf(tau->at(i))) continue;
      const double dt = solve(leaky ? tau->at(i) : 0, node["r"].at(i));
      if (!std::isfinite(dt) || dt <= 0 || (common && std::abs(dt / *common - 1) > 1e-4)) {
        return std::nullopt;
      }
      if (!common) common = dt;
    }
  }
  if (!common) return std::nullopt;
  // The stored values were rounded to float32.
  const double unit = std::pow(10.0, 5 - std::floor(std::log10(*common)));
  const double rounded = std::round(*common * unit) / unit;
  return std::isfinite(rounded) ? rounded : *common;
}

/// Solves r = tau exp(-dt / tau) / dt by Newton's method.
double rockpool_step(double tau, double r) {
  double x = 0;
  for (int round = 0; round < 40; ++round) x -= (r * x - std::exp(-x)) / (r + std::exp(-x));
  return r > 0 ? x * tau : 0;
}

/// Whether a step has at most two significant digits, as one that a person chose.
bool is_round(double dt) {
  const double digits = dt / std::pow(10.0, std::floor(std::log10(dt)) - 1);
  return std::abs(digits - std::round(digits)) < 1e-3;
}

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
  throw Error(fmt::format("unknown library {}", quote(*name)), "--from takes " + library_names());
}

std::string library_names() {
  std::string names;
  for (const Library& library : libraries) {
    if (!names.empty()) names += &library == &libraries.back() ? " or " : ", ";
    names += library.name;
  }
  return names;
}

const Tensor* membrane_tau(const Node& node) {
  if (node.has("tau")) return &node["tau"];
  return node.has("tau_mem") ? &node["tau_mem"] : nullptr;
}

std::optional<StepHint> hint_at_step(const Graph& graph, Source source) {
  const auto hint = [](std::optional<double> dt, const char* reason) -> std::optional<StepHint> {
    if (!dt) return std::nullopt;
    return StepHint{*dt, reason};
  };
  auto ratio = hint(common_step(graph, true, [](double tau, double r) { return tau / r; }),
                    "tau / r, as snnTorch writes them");
  auto spyx = hint(common_step(graph, true, [](double tau, double r) { return tau * (1 - r); }),
                   "tau (1 - r), as Spyx writes them");
  auto rockpool =
      hint(common_step(graph, true, rockpool_step), "tau and r, as Rockpool writes them");
  auto inverse = hint(common_step(graph, false, [](double, double r) { return 1 / r; }),
                      "1 / r, which gives the integrators a gain of 1");
  switch (source) {
    case Source::snntorch:
    case Source::sinabs:
      return std::nullopt;  // Their step is fixed.
    case Source::norse:
      return ratio;  // Norse writes r = 1, so this is another library's file that Norse ran.
    case Source::spikingjelly:
      return inverse ? inverse : ratio;
    case Source::rockpool:
      return rockpool;
    case Source::spyx:
      return spyx;
    case Source::none:
      break;
  }
  // With one shared tau every pattern fits, and the round step is the likely one.
  for (const auto& candidate : {ratio, spyx, rockpool}) {
    if (candidate && is_round(candidate->dt)) return candidate;
  }
  for (const auto& candidate : {ratio, spyx, rockpool}) {
    if (candidate) return candidate;
  }
  return inverse;
}

void repair_export(Graph& graph, const Library& library, Warnings& warnings) {
  if (library.source != Source::spyx) return;
  bypass_recurrent_weights(graph, warnings);
  if (!nodes_of_type(graph, NodeType::conv2d).empty() &&
      !nodes_of_type(graph, NodeType::flatten).empty()) {
    warnings.emplace_back(
        "Spyx flattens images with the channel last and NIR with the channel first; check that the "
        "weights after each Flatten were reordered before the export");
  }
}

}  // namespace lifc::nir
