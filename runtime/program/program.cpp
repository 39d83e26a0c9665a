#include "runtime/program/program.h"
#include "runtime/base/text.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

namespace lifc {

std::size_t Input::size() const {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

std::int64_t lag_steps(const Program& program, const Projection& projection) {
  return static_cast<std::int64_t>(projection.delay_steps +
                                   start_step(program, projection.source)) -
         static_cast<std::int64_t>(start_step(program, projection.target));
}

bool has_copies(const Program& program, std::size_t population) {
  for (const Tap& tap : program.taps) {
    for (const TapPart& part : tap.parts) {
      if (part.population == population &&
          std::set(part.positions.begin(), part.positions.end()).size() < part.positions.size())
        return true;
    }
  }
  return false;
}

bool rounds_its_sum(const Projection& projection) {
  for (std::size_t i = 0; projection.shift < 0 && i < target_count(projection.weights); ++i) {
    std::size_t fractions = 0;
    for_each_synapse(projection.weights, i, [&](std::size_t, std::int64_t weight) {
      fractions += weight % (std::int64_t{1} << -projection.shift) != 0 ? 1 : 0;
    });
    if (fractions > 1) return true;
  }
  return false;
}

std::string source_name(const Program& program, std::size_t source) {
  if (!is_input(source)) return quote(program.populations[source].name);
  return "the input" +
         (program.inputs.size() > 1 ? " " + quote(program.inputs[input_index(source)].name) : "");
}

bool clears_only_between_samples(const Program& program, const Population& population) {
  const auto& clearing = population.clearing;
  return clearing && program.steps && clearing->offset_steps == 0 &&
         clearing->period_steps >= *program.steps;
}

void drop_clearing(Population& population) {
  population.clearing.reset();
  std::ranges::fill(population.voltage.initial, 0);
  if (population.current) std::ranges::fill(population.current->initial, 0);
  if (population.adaptation) std::ranges::fill(population.adaptation->initial, 0);
}

Range message_range(const Program& program, std::size_t source) {
  if (is_input(source))
    return {program.inputs[input_index(source)].min, program.inputs[input_index(source)].max};
  const Population& population = program.populations[source];
  const Bounds& stated = population.voltage.bounds;
  // Only saturation keeps a voltage within its bounds.
  const Bounds bounds = stated.overflow == Overflow::saturate ? stated : Bounds{};
  if (const auto& delta = population.delta)
    return {Bounds{}.min >> delta->shift, Bounds{}.max >> delta->shift};
  if (!population.firing) return {bounds.min, bounds.max};
  if (population.firing->message == Message::spike) return {0, 1};
  // A delayed reset to a value can leave that outside the bounds.
  const Firing& firing = *population.firing;
  const std::int32_t highest = firing.reset == Reset::zero_delayed ? Bounds{}.max : bounds.max;
  return {0, std::min(highest / std::ranges::min(firing.threshold),
                      firing.max_spikes.value_or(highest))};
}

std::size_t latency_steps(const Program& program) {
  std::size_t latest = 0;
  for (const Population& population : program.populations) {
    latest = std::max(latest, population.start_step);
  }
  return latest;
}

}  // namespace lifc
