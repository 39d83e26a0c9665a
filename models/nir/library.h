#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/nir/graph.h"
#include "runtime/program/vocabulary.h"

namespace lifc::nir {

enum class Source { none, snntorch, norse, sinabs, spikingjelly, rockpool, spyx, hxtorch, lava_dl };

/// How a training library computes what its NIR files describe. neurons.cpp has the input gains.
struct Library {
  Source source = Source::none;
  std::string_view name;
  std::optional<double> dt;
  std::optional<Reset> reset;
  Comparison comparison = Comparison::gt;
  Message message = Message::spike;
  /// Whether a decay is exp(-dt / tau) rather than 1 - dt / tau.
  bool exponential = false;
  /// Whether potentials start at v_leak (without a leak, at v_reset) rather than 0.
  bool starts_at_rest = false;
  /// Whether a bias on a feedback edge starts with the second step.
  bool late_feedback_bias = false;
  /// Whether spikes leave a neuron one step after its potential crossed the threshold.
  bool late_spikes = false;
  /// Whether a Flatten puts an image's channels last, as the weights after it expect.
  bool channels_last = false;
  /// Whether a potential sees the last step's current.
  bool late_current = false;
};

/// Returns NIR's own conventions for no name. Throws an error that lists the choices.
const Library& find_library(const std::optional<std::string>& name);

std::string library_names();

/// The field that holds a neuron's membrane time constant, or null.
const Tensor* membrane_tau(const Node& node);

struct StepHint {
  double dt = 0;
  /// The pattern in the file, for people.
  std::string reason;
};

/// Returns the time step that the graph's values imply if `source` wrote them, or for
/// `Source::none` if any library did.
std::optional<StepHint> hint_at_step(const Graph& graph, Source source);

/// Marks the nodes that are snnTorch's Leaky, whose reset to zero never discards an input.
std::vector<bool> plain_leaky_nodes(const Graph& graph, const Library& library);

/// Repairs what the library's exporter writes wrongly. Runs before `check_graph`. A file that
/// `names_library` is lifc's own.
void repair_export(Graph& graph, const Library& library, bool names_library, Warnings& warnings);

}  // namespace lifc::nir
