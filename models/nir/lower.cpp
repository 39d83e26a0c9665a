#include "models/nir/lower.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "models/nir/library.h"
#include "models/nir/loops.h"
#include "models/nir/neurons.h"
#include "models/nir/synapses.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

// Each node is one of three things. A holder (the Input, a neuron or a junction) has values that
// projections can read. A weighted node becomes projections. A wire (Flatten, a uniform Delay) only
// adds to the delay of what passes through it.

namespace lifc::nir {
namespace {

/// Where the signal on an edge comes from, once wires are looked through.
struct Origin {
  std::size_t node = 0;
  std::size_t delay_steps = 0;
  /// The step in which the origin's bias first arrives.
  std::size_t bias_step = 0;
};

class Lowering {
 public:
  Lowering(const Graph& graph, const ModelSettings& settings, Warnings& warnings)
      : nodes_(graph.nodes),
        links_(graph),
        settings_(settings),
        library_(find_library(settings.source)),
        neurons_(graph, settings, warnings),
        inputs_(nodes_of_type(graph, NodeType::input)),
        outputs_(nodes_of_type(graph, NodeType::output)),
        delays_(nodes_.size()),
        holder_(nodes_.size()) {
    std::vector<bool> lags(nodes_.size());
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      if (nodes_[n].type == NodeType::delay) {
        delays_[n] = delay_steps_of(nodes_[n], settings.dt.value_or(1), warnings);
      }
      lags[n] = sends_late(n) || (!delays_[n].empty() && std::ranges::min(delays_[n]) > 0);
    }
    feedback_ = feedback_edges(graph, links_, lags, !library_.late_feedback_bias, warnings);
  }

  Network run() && {
    for (const std::size_t n : inputs_) {
      holder_[n] = from_input(network_.inputs.size());
      network_.inputs.push_back({nodes_[n].output_shape, nodes_[n].name});
    }
    const std::vector<bool> held = find_holders();
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      if (held[n]) add_population(n);
    }
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      if (!held[n]) continue;
      if (is_weighted(n)) {
        add_weighted({n}, n);
      } else {
        for (const Origin& origin : origins(n)) connect(origin, n);
      }
    }
    for (const std::size_t n : outputs_) add_output(n, held[n] ? n : origins(n).front().node);
    if (settings_.output_node) find_output(network_.outputs, settings_.output_node);
    sort_populations(network_);
    validate(network_);
    return std::move(network_);
  }

 private:
  bool is(std::size_t n, NodeType type) const { return nodes_[n].type == type; }
  /// Whether the settings' decoder and classes are meant for an Output.
  bool is_addressed(std::size_t n) const {
    return settings_.output_node.value_or(nodes_[n].name) == nodes_[n].name;
  }
  bool sends_late(std::size_t n) const { return library_.late_spikes && resets(nodes_[n].type); }

  bool moves_channels(std::size_t n) const {
    const Node& node = nodes_[n];
    return library_.channels_last && node.type == NodeType::flatten &&
           node.input_shape.size() == 3 && node.output_shape.size() == 1;
  }

  bool is_weighted(std::size_t n) const {
    const NodeType type = nodes_[n].type;
    return is_dense(type) || is_convolution(type) || is_pooling(type) || type == NodeType::scale ||
           type == NodeType::sparse || delays_[n].size() > 1 || moves_channels(n);
  }

  /// One that sums several edges, or closes a ring of its own kind, is a junction instead.
  bool is_wire(std::size_t n) const {
    return (nodes_[n].type == NodeType::flatten || delays_[n].size() == 1) && !moves_channels(n) &&
           links_.sources[n].size() == 1 && links_.sources[n].front() < n;
  }

  /// Returns the origins of the edges into a node, which a uniform Delay delays as they enter.
  std::vector<Origin> origins(std::size_t n) const {
    std::vector<Origin> found;
    for (const std::size_t first : links_.sources[n]) {
      Origin origin{first};
      for (std::size_t target = n;;
           target = std::exchange(origin.node, links_.sources[origin.node].front())) {
        const bool is_late = library_.late_current && nodes_[target].has("tau_syn");
        const std::size_t own = delays_[target].size() == 1 ? delays_[target].front()
                                : is_late                   ? 1
                                                            : 0;
        const bool returns = feedback_.contains({origin.node, target});
        origin.delay_steps += own + (returns ? 1 : 0);
        origin.bias_step += own + (returns && library_.late_feedback_bias ? 1 : 0);
        if (!is_wire(origin.node)) break;
      }
      // The potential, unlike the spikes, is not late.
      const bool reads_potential = is(n, NodeType::output) && links_.sources[n].size() == 1 &&
                                   is_addressed(n) &&
                                   reads_potentials(settings_.decoder.value_or(Decoder::none));
      if (sends_late(origin.node) && !reads_potential) ++origin.delay_steps;
      found.push_back(origin);
    }
    return found;
  }

  /// Marks the nodes that become populations.
  std::vector<bool> find_holders() const {
    std::vector<bool> held(nodes_.size());
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      if (is_weighted(n)) {
        for (const Origin& origin : origins(n)) held[origin.node] = true;
        if (!is(n, NodeType::max_pool2d)) continue;
        held[n] = true;
        if (links_.sources[n].size() != 1)
          throw Error(label(nodes_[n]) + " takes one edge",
                      "sum the others in a Scale node before it");
      } else if (is(n, NodeType::output)) {
        const std::vector<Origin> last = origins(n);
        const bool direct = last.size() == 1 && last.front().delay_steps == 0 &&
                            !is(last.front().node, NodeType::input);
        held[direct ? last.front().node : n] = true;
      } else if (!is_wire(n)) {
        held[n] = true;
      }
    }
    for (const std::size_t n : inputs_) held[n] = false;
    return held;
  }

  void add_population(std::size_t n) {
    const Node& node = nodes_[n];
    const std::size_t size = size_of(node.output_shape);
    total_neurons_ += size;
    if (total_neurons_ > limits::neurons) {
      throw Error(fmt::format("{} takes the network above the limit of {} neurons", label(node),
                              limits::neurons),
                  "use a smaller model");
    }
    holder_[n] = network_.populations.size();
    network_.populations.push_back(is_neuron(node.type) ? neurons_.make(node)
                                                        : junction(node.name, size));
    if (is_neuron(node.type)) add_tap(n);
  }

  std::size_t population_of(std::size_t n) const { return holder_[n].value_or(from_input()); }

  void add_tap(std::size_t n) {
    const FloatPopulation& population = network_.populations[population_of(n)];
    network_.taps.push_back(whole_tap(population.name, population_of(n), population.size,
                                      population.firing.has_value()));
  }

  void add_projection(const std::string& name, std::size_t source, std::size_t target,
                      std::size_t delay_steps, Weights<float> weights) {
    total_weights_ +=
        std::max(stored_values(weights).size(),
                 std::holds_alternative<SparseWeights<float>>(weights) ? target_count(weights) : 0);
    if (total_weights_ > limits::weights || network_.projections.size() == limits::projections) {
      throw Error(
          fmt::format("{} takes the network above the limit of {} weights or {} projections",
                      quote(name), limits::weights, limits::projections),
          "use a smaller model, or fewer distinct delays");
    }
    network_.projections.push_back(
        {name, population_of(source), population_of(target), delay_steps, std::move(weights)});
  }

  void connect(const Origin& origin, std::size_t target) {
    if (!holder_[origin.node]) {
      add_weighted(origin, target);
      return;
    }
    add_projection(nodes_[origin.node].name + " -> " + nodes_[target].name, origin.node, target,
                   origin.delay_steps,
                   diagonal(std::vector(size_of(nodes_[target].input_shape), 1.0F)));
  }

  /// Adds what the weighted node `through` sends to the holder `target`.
  void add_weighted(const Origin& through, std::size_t target) {
    const Node& node = nodes_[through.node];
    const std::vector<std::size_t>& delays = delays_[through.node];
    for (const Origin& origin : origins(through.node)) {
      const std::size_t delay_steps = origin.delay_steps + through.delay_steps;
      if (delays.empty()) {
        add_projection(
            node.name, origin.node, target, delay_steps,
            moves_channels(through.node) ? channels_to_last(node.input_shape) : weights_of(node));
        network_.projections.back().takes_max = node.type == NodeType::max_pool2d;
      }
      for (const std::size_t steps : std::set(delays.begin(), delays.end())) {
        std::vector<float> chosen(delays.size());
        for (std::size_t i = 0; i < delays.size(); ++i) chosen[i] = delays[i] == steps ? 1 : 0;
        add_projection(node.name, origin.node, target, delay_steps + steps, diagonal(chosen));
      }
    }
    add_bias(network_.populations[population_of(target)], through.bias_step, bias_of(node));
  }

  /// Returns the firing of the neurons whose spikes a node repeats, later but unchanged, or null.
  const FloatFiring* repeated_firing(std::size_t n) const {
    while (!is_neuron(nodes_[n].type)) {
      const NodeType type = nodes_[n].type;
      const bool repeats =
          type == NodeType::output || type == NodeType::delay || type == NodeType::flatten;
      if (!repeats || links_.sources[n].size() != 1) return nullptr;
      n = links_.sources[n].front();
    }
    const auto& firing = network_.populations[population_of(n)].firing;
    return firing ? &*firing : nullptr;
  }

  /// The Output node `end` reads the holder `n`.
  void add_output(std::size_t end, std::size_t n) {
    if (std::ranges::count(network_.taps, nodes_[n].name, &Tap::name) == 0) {
      // Delayed spikes are still spikes.
      if (const FloatFiring* firing = repeated_firing(n)) {
        FloatPopulation& relay = network_.populations[population_of(n)];
        const bool counts = firing->message == Message::count;
        relay.firing = {std::vector(relay.size, counts ? 1.0F : 0.5F),
                        counts ? Comparison::ge : Comparison::gt, Reset::none,
                        std::vector<float>(relay.size), firing->message};
      }
      add_tap(n);
    }
    const Tap& tap = find_tap(network_.taps, nodes_[n].name);
    Output output{static_cast<std::size_t>(&tap - network_.taps.data()),
                  tap.spiking ? Decoder::count : Decoder::potential};
    output.name = nodes_[end].name;
    output.is_default = settings_.output_node == output.name;
    if (is_addressed(end)) {
      output.decoder = settings_.decoder.value_or(output.decoder);
      output.classes = settings_.classes;
    }
    check_decoder(tap, output.decoder);
    check_classes(tap.size, output.classes.value_or(1));
    network_.outputs.push_back(std::move(output));
  }

  const std::vector<Node>& nodes_;
  Links links_;
  const ModelSettings& settings_;
  const Library& library_;
  NeuronMaker neurons_;
  std::vector<std::size_t> inputs_;
  std::vector<std::size_t> outputs_;
  /// Per node; empty unless it is a Delay.
  std::vector<std::vector<std::size_t>> delays_;
  EdgeSet feedback_;
  /// Per node: its population, or `from_input(k)`.
  std::vector<std::optional<std::size_t>> holder_;
  Network network_;
  std::size_t total_neurons_ = 0;
  std::size_t total_weights_ = 0;
};

}  // namespace

Network lower(const Graph& graph, const ModelSettings& settings, Warnings& warnings) {
  return Lowering(graph, settings, warnings).run();
}

}  // namespace lifc::nir
