#include "runtime/engine/plan.h"

#include <algorithm>
#include <limits>

#include "runtime/base/interrupt.h"
#include "runtime/engine/weight_layout.h"

namespace lifc::engine {
namespace {

constexpr std::int64_t largest_lane = std::numeric_limits<std::int32_t>::max();

MessageRange message_range(const Program& program, std::size_t source) {
  if (source == from_input) return {program.input.min, program.input.max};
  const Population& population = program.populations[source];
  const Bounds& stated = population.voltage.bounds;
  // Only saturation keeps a voltage within its bounds.
  const Bounds bounds = stated.overflow == Overflow::saturate ? stated : Bounds{};
  if (!population.firing) return {bounds.min, bounds.max};
  if (population.firing->message == Message::spike) return {0, 1};
  return {0, bounds.max / std::ranges::min(population.firing->threshold)};
}

std::int64_t magnitude(std::int64_t min, std::int64_t max) { return std::max(-min, max); }

/// Returns a bound on the magnitude of a projection's term.
std::int64_t largest_term(const Projection& projection, MessageRange range) {
  constexpr std::int64_t wrapped = largest_lane + 1;
  const std::int64_t fan_in = std::min(largest_fan_in(projection.weights), wrapped);
  const std::int64_t sum = std::min(fan_in * magnitude(range.min, range.max), wrapped);
  return projection.shift < 0 ? (sum >> -projection.shift) + 1
                              : std::min(sum << projection.shift, wrapped);
}

std::int64_t largest_bias(const Population& population) {
  std::int64_t total = 0;
  for (const auto& bias : population.biases) {
    const auto [min, max] = std::ranges::minmax(bias.values);
    total += magnitude(min, max);
  }
  return total;
}

Layer make_layer(const Program& program, std::size_t p, const Order& order,
                 const Kernels& kernels) {
  Layer layer{.population = reordered(program.populations[p], order)};
  Population& population = layer.population;
  layer.lanes = to_lane_neurons(population);
  layer.step_lanes = kernels.choose_neurons(population);
  layer.source = {.size = population.size, .range = message_range(program, p), .order = order};
  for (const auto& bias : population.biases) {
    layer.biases.push_back({bias.first_step, to_lanes(bias.values)});
  }
  population.biases.clear();
  return layer;
}

const SynapseKernel* forced_kernel(std::span<const SynapseKernel> kernels,
                                   const Connection& connection, std::string_view forced) {
  const auto found = std::ranges::find(kernels, forced, &SynapseKernel::name);
  return found != kernels.end() && found->fit(connection) != Fit::none ? &*found : nullptr;
}

/// Returns false if none of the kernels is good for the connection.
bool prepare(std::span<const SynapseKernel> kernels, const Connection& connection,
             std::string_view forced, Link& link) {
  const SynapseKernel* chosen = forced_kernel(kernels, connection, forced);
  for (const SynapseKernel& kernel : kernels) {
    if (chosen == nullptr && kernel.fit(connection) == Fit::good) chosen = &kernel;
  }
  if (chosen == nullptr) return false;
  link.kernel = chosen->name;
  link.synapses = chosen->prepare(connection);
  link.forms = link.synapses->forms();
  return true;
}

void choose_kernel(const Kernels& kernels, const Connection& connection, std::string_view forced,
                   Link& link) {
  const auto& [weights, shift, range, source_order, target_order] = connection;
  if (std::holds_alternative<ConvWeights<std::int16_t>>(weights)) {
    if (prepare(kernels.convolutions, connection, forced, link)) return;
  } else if (source_order.natural() && target_order.natural()) {
    prepare(kernels.matrices, connection, forced, link);
    return;
  }
  prepare(kernels.matrices, {reordered(weights, source_order, target_order), shift, range}, forced,
          link);
}

/// Moves the layer's one-to-one loops of one step, such as a lowered reset, into its bursts.
void fuse_feedback(Layer& layer, BurstNeurons& bursts, const Kernels& kernels) {
  const std::size_t size = layer.population.size;
  Lanes<std::int32_t> feedback(padded(size));
  for (Link& link : layer.links) {
    if (link.role != Link::Role::loop || link.lag_steps != 1 || !link.synapses->one_to_one()) {
      continue;
    }
    // Each neuron's term is zero without its spike, and with it what it is when all spike.
    Messages all(size, link.forms);
    kernels.take_input(std::vector<std::int32_t>(size, 1), {0, 1}, link.forms, all);
    kernels.derive(all, link.forms);
    Lanes<std::int32_t> scratch(link.synapses->scratch_size());
    link.synapses->add(all, feedback.data(), feedback.data(), scratch.data());
    link.role = Link::Role::feedback;
    layer.has_feedback = true;
  }
  bursts.feedback = {feedback, size, true};
}

void choose_neuron_kernels(Layer& layer, std::int64_t largest_drive, const Kernels& kernels,
                           std::string_view forced) {
  const Population& population = layer.population;
  layer.wide_drive = forced == wide_drive_kernel ||
                     (population.drive_bounds.register_bits == 64 && largest_drive > largest_lane);
  if (forced == wide_kernel) layer.lanes.reset();
  if (!layer.lanes || layer.wide_drive || forced == lane_kernel ||
      kernels.choose_burst == nullptr) {
    return;
  }
  layer.bursts = to_burst_neurons(population, *layer.lanes, largest_drive);
  if (!layer.bursts) return;
  layer.run_burst = kernels.choose_burst(population, *layer.bursts);
  if (population.current) fuse_feedback(layer, *layer.bursts, kernels);
  for (const Link& link : layer.links) {
    if (link.role == Link::Role::loop) {
      layer.burst_steps = std::min(layer.burst_steps, link.lag_steps);
    }
  }
}

}  // namespace

Plan::Plan(const Program& program, const Kernels& target_kernels, std::string_view forced)
    : kernels(&target_kernels),
      input{.size = program.input.size(), .range = message_range(program, from_input)},
      step_limit(std::numeric_limits<std::size_t>::max()) {
  std::vector<std::int64_t> largest_drive;
  for (const Order& order : choose_orders(program)) {
    const Population& population = program.populations[layers.size()];
    layers.push_back(make_layer(program, layers.size(), order, *kernels));
    largest_drive.push_back(largest_bias(population));
    scratch_size = std::max(scratch_size, padded(population.size));
  }
  // The drives of a block should stay in the cache.
  constexpr std::size_t cached_values = std::size_t{1} << 15;
  block_steps = std::clamp<std::size_t>(
      std::min(cached_values / std::max(scratch_size, input.size), program.steps), 1,
      Burst::max_steps);

  for (const Projection& projection : program.projections) {
    throw_if_interrupted();
    const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
    if (lag >= program.steps) {
      step_limit = std::min(step_limit, lag);
      continue;
    }
    const bool reads_input = projection.source == from_input;
    Source& source = reads_input ? input : layers[projection.source].source;
    Layer& target = layers[projection.target];
    Link link{.source = projection.source,
              .lag_steps = lag,
              .hoisted_offset = hoisted_size,
              .index = link_count++};
    choose_kernel(
        *kernels,
        {projection.weights, projection.shift, source.range, source.order, target.source.order},
        forced, link);
    if (reads_input) {
      hoisted_size += padded(target.population.size);
    } else if (projection.source == projection.target) {
      link.role = Link::Role::loop;
    } else if (projection.source > projection.target) {
      block_steps = std::min(block_steps, lag);
    }
    largest_drive[projection.target] += largest_term(projection, source.range);
    scratch_size = std::max(scratch_size, link.synapses->scratch_size());
    source.forms |= link.forms;
    source.longest_lag_steps = std::max(source.longest_lag_steps, lag);
    target.links.push_back(std::move(link));
  }

  for (std::size_t p = 0; p < layers.size(); ++p) {
    choose_neuron_kernels(layers[p], largest_drive[p], *kernels, forced);
    const bool wants_trains =
        forced == train_kernel ||
        (program.input.constant && forced != burst_kernel && forced != feedback_kernel);
    if (wants_trains && block_steps == program.steps) {
      layers[p].trains =
          to_train_table(layers[p], program.steps, largest_drive[p], forced == train_kernel);
    }
  }
}

}  // namespace lifc::engine
