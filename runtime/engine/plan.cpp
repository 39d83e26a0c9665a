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

Layer make_layer(const Population& population, const Kernels& kernels) {
  Layer layer{.population = population,
              .lanes = to_lane_neurons(population),
              .step_lanes = kernels.choose_neurons(population),
              .source = {.size = population.size}};
  layer.population.biases.clear();
  for (const auto& bias : population.biases) {
    layer.biases.push_back({bias.first_step, to_lanes(bias.values)});
  }
  return layer;
}

std::int64_t largest_bias(const Population& population) {
  std::int64_t total = 0;
  for (const auto& bias : population.biases) {
    const auto [min, max] = std::ranges::minmax(bias.values);
    total += magnitude(min, max);
  }
  return total;
}

}  // namespace

Plan::Plan(const Program& program, const Kernels& target_kernels)
    : kernels(&target_kernels), input{.size = program.input.size()} {
  std::vector<std::int64_t> largest_drive;
  for (const Population& population : program.populations) {
    layers.push_back(make_layer(population, *kernels));
    largest_drive.push_back(largest_bias(population));
    scratch_size = std::max(scratch_size, padded(population.size));
  }

  for (const Projection& projection : program.projections) {
    throw_if_interrupted();
    const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
    if (lag >= program.steps) continue;
    const MessageRange range = message_range(program, projection.source);
    const SynapseKernel& kernel = *std::ranges::find_if(
        kernels->synapses, [&](const auto& entry) { return entry.suits(projection, range); });
    Layer& target = layers[projection.target];
    target.links.push_back(
        {projection.source, lag, kernel.name, kernel.prepare(projection), hoisted_size});
    largest_drive[projection.target] += largest_term(projection, range);
    if (projection.source == from_input) hoisted_size += padded(target.population.size);

    const Synapses& synapses = *target.links.back().synapses;
    scratch_size = std::max(scratch_size, synapses.scratch_size());
    Source& source = projection.source == from_input ? input : layers[projection.source].source;
    source.forms.events |= synapses.forms().events;
    source.forms.pairs |= synapses.forms().pairs;
    source.longest_lag_steps = std::max(source.longest_lag_steps, lag);
  }

  for (std::size_t p = 0; p < layers.size(); ++p) {
    layers[p].wide_drive =
        layers[p].population.drive_bounds.register_bits == 64 && largest_drive[p] > largest_lane;
  }
}

}  // namespace lifc::engine
