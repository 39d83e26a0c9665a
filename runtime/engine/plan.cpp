#include "runtime/engine/plan.h"

#include <algorithm>
#include <limits>

#include "runtime/base/interrupt.h"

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

Layer make_layer(const Program& program, std::size_t p, const Order& order,
                 const Kernels& kernels) {
  Layer layer{.population = reordered(program.populations[p], order)};
  Population& population = layer.population;
  layer.lanes = to_lane_neurons(population);
  layer.step_lanes = kernels.choose_neurons(population);
  layer.source = source_of(program, p, order);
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
             std::string_view forced, Feed& link) {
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
                   Feed& link) {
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
  for (Feed& link : layer.links) {
    if (link.role != Feed::Role::loop || link.lag_steps != 1 || !link.synapses->one_to_one()) {
      continue;
    }
    // Each neuron's term is zero without its spike, and with it what it is when all spike.
    Messages all(size, link.forms);
    kernels.take_input(std::vector<std::int32_t>(size, 1), {0, 1}, link.forms, all);
    kernels.derive(all, link.forms);
    Lanes<std::int32_t> scratch(link.synapses->scratch_size());
    link.synapses->add(all, feedback.data(), feedback.data(), scratch.data());
    link.role = Feed::Role::feedback;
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
  for (const Feed& link : layer.links) {
    if (link.role == Feed::Role::loop) {
      layer.burst_steps = std::min(layer.burst_steps, link.lag_steps);
    }
  }
}

}  // namespace

Plan::Plan(const Program& program, const Kernels& target_kernels, std::string_view forced)
    : kernels(&target_kernels),
      input_size(program.input_size()),
      step_limit(std::numeric_limits<std::size_t>::max()) {
  require_features(program, wide_features | feature::endless | feature::several_inputs,
                   "the engine");
  for (std::size_t k = 0; k < program.inputs.size(); ++k)
    inputs.push_back(source_of(program, from_input(k)));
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
      std::min(cached_values / std::max(scratch_size, input_size), program.most_steps()), 1,
      Burst::max_steps);

  for (const Projection& projection : program.projections) {
    throw_if_interrupted();
    const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
    if (lag >= program.most_steps()) {
      step_limit = std::min(step_limit, lag);
      continue;
    }
    const bool reads_input = is_input(projection.source);
    Source& source =
        reads_input ? inputs[input_index(projection.source)] : layers[projection.source].source;
    Layer& target = layers[projection.target];
    Feed link{.source = projection.source,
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
      link.role = Feed::Role::loop;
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
        (program.has_constant_input() && forced != burst_kernel && forced != feedback_kernel);
    if (wants_trains && block_steps == program.steps) {
      layers[p].trains =
          to_train_lookup(layers[p], block_steps, largest_drive[p], forced == train_kernel);
    }
  }
}

}  // namespace lifc::engine
