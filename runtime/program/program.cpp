#include "runtime/program/program.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

namespace lifc {

std::size_t Input::size() const {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

std::int64_t lag_steps(const Program& program, const Projection& projection) {
  const std::size_t source_start =
      projection.source == from_input ? 0 : program.populations[projection.source].start_step;
  return static_cast<std::int64_t>(projection.delay_steps + source_start) -
         static_cast<std::int64_t>(program.populations[projection.target].start_step);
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

std::size_t neuron_steps(const Program& program) {
  std::size_t neurons = 0;
  for (const Population& population : program.populations) neurons += population.size;
  return neurons * program.steps;
}

std::size_t latency_steps(const Program& program) {
  std::size_t latest = 0;
  for (const Population& population : program.populations) {
    latest = std::max(latest, population.start_step);
  }
  return latest;
}

}  // namespace lifc
