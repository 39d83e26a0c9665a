#include "models/network/network.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {

std::size_t FloatInput::size() const {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

FloatPopulation junction(std::string name, std::size_t size) {
  return {.name = std::move(name),
          .size = size,
          .gain = std::vector<float>(size, 1.0F),
          .voltage = {std::vector<float>(size), std::vector<float>(size)},
          .voltage_bias = std::vector<float>(size)};
}

bool is_junction(const FloatPopulation& population) {
  return features_of(population) == feature::graded &&
         std::ranges::max(population.voltage.keep) == 0;
}

void add_bias(FloatPopulation& population, std::size_t first_step,
              const std::vector<float>& values) {
  if (std::ranges::all_of(values, [](float value) { return value == 0; })) return;
  auto& biases = population.biases;
  const auto place =
      std::ranges::lower_bound(biases, first_step, {}, &TimedBias<float>::first_step);
  if (place == biases.end() || place->first_step != first_step) {
    biases.insert(place, {first_step, values});
  } else {
    std::ranges::transform(place->values, values, place->values.begin(), std::plus());
  }
}

void select_populations(Network& network, const std::vector<std::size_t>& order) {
  std::vector<std::optional<std::size_t>> renumbered(network.populations.size());
  std::vector<FloatPopulation> populations;
  for (const std::size_t old : order) {
    renumbered[old] = populations.size();
    populations.push_back(std::move(network.populations[old]));
  }
  network.populations = std::move(populations);

  std::erase_if(network.projections, [&](const FloatProjection& projection) {
    return !renumbered[projection.target] ||
           (!is_input(projection.source) && !renumbered[projection.source]);
  });
  for (FloatProjection& projection : network.projections) {
    projection.target = *renumbered[projection.target];
    if (!is_input(projection.source)) projection.source = *renumbered[projection.source];
  }

  std::vector<Tap> taps;
  for (std::size_t t = 0; t < network.taps.size(); ++t) {
    Tap& tap = network.taps[t];
    const auto gone = [&](const TapPart& part) { return !renumbered[part.population]; };
    if (std::ranges::any_of(tap.parts, gone)) continue;
    for (TapPart& part : tap.parts) part.population = *renumbered[part.population];
    for (Output& output : network.outputs) {
      if (output.tap == t) output.tap = taps.size();
    }
    taps.push_back(std::move(tap));
  }
  network.taps = std::move(taps);
}

void sort_populations(Network& network) {
  const std::size_t count = network.populations.size();
  std::vector<std::size_t> waiting_for(count);
  std::vector<std::vector<std::size_t>> followers(count);
  for (const FloatProjection& projection : network.projections) {
    if (projection.delay_steps > 0 || is_input(projection.source)) continue;
    ++waiting_for[projection.target];
    followers[projection.source].push_back(projection.target);
  }
  std::set<std::size_t> ready;
  for (std::size_t p = 0; p < count; ++p) {
    if (waiting_for[p] == 0) ready.insert(p);
  }
  std::vector<std::size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (const std::size_t follower : followers[order.back()]) {
      if (--waiting_for[follower] == 0) ready.insert(follower);
    }
  }
  if (order.size() < count) {
    const auto stuck = std::ranges::max_element(waiting_for) - waiting_for.begin();
    throw Error(fmt::format("population {} depends on a loop without delay",
                            quote(network.populations[static_cast<std::size_t>(stuck)].name)),
                "delay one projection of the loop by a step");
  }
  select_populations(network, order);
}

}  // namespace lifc
