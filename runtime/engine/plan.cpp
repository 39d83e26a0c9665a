#include "runtime/engine/plan.h"

#include <algorithm>
#include <limits>
#include <map>

#include "runtime/base/interrupt.h"
#include "runtime/engine/spread_delays.h"

namespace lifc::engine {
namespace {

constexpr std::int64_t largest_lane = std::numeric_limits<std::int32_t>::max();

Source source_of(const Program& program, std::size_t source, const Order& order = {}) {
  return {source_size(program, source), interval_cast<std::int32_t>(message_range(program, source)),
          order};
}

/// Returns a bound on the magnitude of a projection's term.
std::int64_t largest_term(const Projection& projection, Window range) {
  constexpr std::int64_t wrapped = largest_lane + 1;
  const std::int64_t fan_in = std::min(largest_fan_in(projection.weights), wrapped);
  const std::int64_t sum = std::min(fan_in * range.magnitude(), wrapped);
  return projection.shift < 0 ? (sum >> -projection.shift) + 1
                              : std::min(sum << projection.shift, wrapped);
}

std::int64_t largest_bias(const Population& population) {
  std::int64_t total = 0;
  for (const auto& bias : population.biases) {
    const auto [min, max] = std::ranges::minmax(bias.values);
    total += Range{min, max}.magnitude();
  }
  return total;
}

bool is_zero(const std::vector<std::int32_t>& values) {
  return std::ranges::all_of(values, [](std::int32_t value) { return value == 0; });
}

Layer make_layer(const Program& program, std::size_t p, const Order& order,
                 const Kernels& kernels) {
  Layer layer{.population = reordered(program.populations[p], order)};
  const Population& population = layer.population;
  layer.step_lanes = kernels.choose_neurons(population);
  if (layer.step_lanes != nullptr) layer.lanes = to_lane_neurons(population);
  layer.source = source_of(program, p, order);
  layer.starts_at_zero = is_zero(population.voltage.initial) &&
                         (!population.current || is_zero(population.current->initial));
  for (const auto& bias : population.biases) {
    layer.biases.push_back({bias.first_step, to_lanes(bias.values)});
  }
  return layer;
}

bool is_feedback(const Feed& link) {
  return link.role == Feed::Role::loop && link.lag_steps == 1 &&
         link.routes.usual.synapses->one_to_one();
}

/// Returns what each neuron's spike adds to its next drive through one-to-one loops, such as a
/// lowered reset. It is empty if there are none.
Lanes<std::int32_t> feedback_of(const Layer& layer, const Kernels& kernels) {
  const std::size_t size = layer.population.size;
  Lanes<std::int32_t> feedback;
  for (const Feed& link : layer.links) {
    if (!layer.population.current || !is_feedback(link)) continue;
    const Route& route = link.routes.usual;
    feedback.resize(padded(size));
    // Each neuron's term is zero without its spike, and with it what it is when all spike.
    Messages all(size, {0, 1}, route.forms);
    kernels.take_input(std::vector<std::int32_t>(size, 1), {0, 1}, route.forms, all);
    kernels.derive(all, route.forms);
    Lanes<std::int32_t> scratch(route.synapses->scratch_size());
    route.synapses->add(all, feedback.data(), feedback.data(), scratch.data());
  }
  return feedback;
}

void choose_neuron_kernels(Layer& layer, std::int64_t largest_drive, const Kernels& kernels,
                           std::string_view forced) {
  const Population& population = layer.population;
  layer.wide_drive = forced == wide_drive_kernel ||
                     (population.drive_bounds.register_bits == 64 && largest_drive > largest_lane);
  if (forced == wide_kernel) layer.lanes.reset();
  if (!layer.lanes || layer.wide_drive || forced == lane_kernel || kernels.choose_burst == nullptr)
    return;
  const Lanes<std::int32_t> feedback = feedback_of(layer, kernels);
  layer.bursts = to_burst_neurons(population, *layer.lanes, largest_drive, feedback,
                                  layer.source.order.channels());
  if (!layer.bursts) return;
  layer.run_burst = kernels.choose_burst(population, *layer.bursts);
  layer.has_feedback = !feedback.empty();
  for (Feed& link : layer.links) {
    if (layer.has_feedback && is_feedback(link)) link.role = Feed::Role::feedback;
    if (link.role == Feed::Role::loop)
      layer.burst_steps = std::min(layer.burst_steps, link.lag_steps);
  }
}

bool is_steady(const Layer& layer) {
  constexpr Features handled = feature::current | feature::initial_current | feature::drive_shift |
                               feature::clearing | feature::graded | feature::spike_counts |
                               feature::spike_cap | feature::floor | feature::rectified |
                               feature::reset(Reset::zero) | feature::reset(Reset::none);
  const Population& population = layer.population;
  return uses_only(population, handled) && is_zero(population.voltage.keep) &&
         (!population.current || is_zero(population.current->keep)) &&
         std::ranges::all_of(layer.links,
                             [](const Feed& link) { return link.steady && link.lag_steps == 0; }) &&
         std::ranges::all_of(layer.biases, [](const Bias& bias) { return bias.first_step == 0; });
}

/// Turns the projections onto one layer into its links.
class Linker {
 public:
  Linker(const Program& program, Plan& plan, std::size_t target, std::string_view forced)
      : program_(program),
        plan_(plan),
        target_(target),
        layer_(plan.layers[target]),
        forced_(forced) {}

  /// They all have one source, and arrive within the program's steps.
  void link(const std::vector<const Projection*>& projections) {
    if (spread(projections)) return;
    for (const Projection* projection : projections) {
      connections_.push_back(connection_of(*projection));
      add(projection->source, lag_of(*projection),
          choose_routes(*plan_.kernels, connections_.back(), forced_));
    }
  }

  std::optional<Tally> tally() const {
    const auto flows_in = [](const Feed& link) { return link.role == Feed::Role::inflow; };
    if (connections_.size() != layer_.links.size() || !std::ranges::all_of(layer_.links, flows_in))
      return std::nullopt;
    return Tally::make(layer_.population, connections_, planes_for(layer_.source.range),
                       forced_ == tally_kernel);
  }

 private:
  Source& source_at(std::size_t source) const {
    return is_input(source) ? plan_.inputs[input_index(source)] : plan_.layers[source].source;
  }
  std::size_t lag_of(const Projection& projection) const {
    return static_cast<std::size_t>(lag_steps(program_, projection));
  }

  Connection connection_of(const Projection& projection) const {
    const Source& source = source_at(projection.source);
    return {projection.weights, projection.shift,    source.range,
            source.order,       layer_.source.order, plan_.kernels->simd};
  }

  bool spread(const std::vector<const Projection*>& projections) {
    constexpr std::size_t fewest = 4;
    const std::size_t source = projections.front()->source;
    if (projections.size() < (forced_ == delay_kernel ? 2 : fewest)) return false;
    std::size_t shortest = std::numeric_limits<std::size_t>::max();
    std::int64_t total = 0;
    for (const Projection* projection : projections) {
      if (!std::holds_alternative<SparseWeights<std::int16_t>>(projection->weights)) return false;
      shortest = std::min(shortest, lag_of(*projection));
      total += largest_term(*projection, source_at(source).range);
    }
    std::vector<DelayedConnection> parts;
    parts.reserve(projections.size());
    for (const Projection* projection : projections)
      parts.push_back({connection_of(*projection), lag_of(*projection) - shortest});
    auto synapses = total <= largest_lane ? spread_delays(parts) : nullptr;
    if (!synapses) return false;
    add(source, shortest, {{delay_kernel, std::move(synapses)}});
    return true;
  }

  void add(std::size_t from, std::size_t lag, Routes routes) {
    const bool remembers = routes.usual.scratch_use == ScratchUse::memory;
    Source& source = source_at(from);
    for (const Route* route : {&routes.usual, &routes.quiet}) {
      source.forms |= route->forms;
      if (route->synapses && !remembers)
        plan_.scratch_size = std::max(plan_.scratch_size, route->synapses->scratch_size());
    }
    source.longest_lag_steps = std::max(source.longest_lag_steps, lag);
    layer_.links.push_back({.source = from,
                            .lag_steps = lag,
                            .role = from == target_ ? Feed::Role::loop : Feed::Role::inflow,
                            .routes = std::move(routes),
                            .steady = !remembers && (is_input(from) || plan_.layers[from].steady),
                            .hoisted_offset = plan_.hoisted_size,
                            .index = plan_.link_count++});
    if (is_input(from)) {
      plan_.hoisted_size += padded(layer_.population.size);
      plan_.may_hoist = plan_.may_hoist && !remembers;
    } else if (from > target_) {
      plan_.block_steps = std::min(plan_.block_steps, lag);
    }
  }

  const Program& program_;
  Plan& plan_;
  std::size_t target_;
  Layer& layer_;
  std::string_view forced_;
  std::vector<Connection> connections_;
};

}  // namespace

Plan::Plan(const Program& program, const Kernels& target_kernels, std::string_view forced)
    : kernels(&target_kernels),
      input_size(program.input_size()),
      step_limit(std::numeric_limits<std::size_t>::max()) {
  require_features(program, wide_features | feature::endless | feature::several_inputs,
                   "the engine");
  for (std::size_t k = 0; k < program.inputs.size(); ++k)
    inputs.push_back(source_of(program, from_input(k)));
  for (const Order& order : choose_orders(program)) {
    layers.push_back(make_layer(program, layers.size(), order, *kernels));
    scratch_size = std::max(scratch_size, padded(layers.back().population.size));
  }
  // The drives of a block should stay in the second cache.
  constexpr std::size_t cached_values = std::size_t{1} << 17;
  block_steps = std::clamp<std::size_t>(
      std::min(cached_values / std::max(scratch_size, input_size), program.most_steps()), 1,
      Burst::max_steps);

  std::vector<std::int64_t> largest_drive;
  for (const Population& population : program.populations)
    largest_drive.push_back(largest_bias(population));
  // By target, and then by source.
  std::vector<std::map<std::size_t, std::vector<const Projection*>>> incoming(layers.size());
  for (const Projection& projection : program.projections) {
    if (const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
        lag >= program.most_steps()) {
      step_limit = std::min(step_limit, lag);
      continue;
    }
    incoming[projection.target][projection.source].push_back(&projection);
    largest_drive[projection.target] +=
        largest_term(projection, source_of(program, projection.source).range);
  }
  const bool forces_neurons = forced == lane_kernel || forced == wide_kernel ||
                              forced == wide_drive_kernel || forced == burst_kernel;
  for (std::size_t p = 0; p < layers.size(); ++p) {
    throw_if_interrupted();
    Layer& layer = layers[p];
    Linker linker(program, *this, p, forced);
    for (const auto& [source, projections] : incoming[p]) linker.link(projections);
    layer.steady = !forces_neurons && is_steady(layer);
    if (!forces_neurons) layer.tally = linker.tally();
    layer.population.biases.clear();
    choose_neuron_kernels(layer, largest_drive[p], *kernels, forced);
  }
  const bool wants_trains =
      forced == train_kernel ||
      (program.has_constant_input() && forced != burst_kernel && forced != feedback_kernel);
  for (std::size_t p = 0; p < layers.size(); ++p) {
    if (wants_trains && block_steps == program.steps && !layers[p].steady)
      layers[p].trains =
          to_train_lookup(layers[p], block_steps, largest_drive[p], forced == train_kernel);
  }
}

}  // namespace lifc::engine
