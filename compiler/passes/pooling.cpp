// No chip has a maximum, so it is built from neurons. Of small whole numbers, it is how many of the
// levels 1, 2, ... some source reaches. Of other values, max(a, b) = a + max(b - a, 0).

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/passes.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// A stock neuron needs a copy for each level, and pooling two populations.
constexpr int most_summed_levels = 16;
constexpr int most_pooled_levels = 8;

std::optional<int> most_spikes(const Network& network, std::size_t source) {
  if (is_input(source)) return std::nullopt;
  const auto& firing = network.populations[source].firing;
  if (!firing) return std::nullopt;
  return firing->message == Message::spike ? 1 : firing->max_spikes;
}

bool is_tapped(const Network& network, std::size_t p) {
  return std::ranges::any_of(network.taps, [&](const Tap& tap) {
    return std::ranges::count(tap.parts, p, &TapPart::population) > 0;
  });
}

bool feeds_weights(const Network& network, std::size_t p) {
  return std::ranges::any_of(network.projections, [&](const FloatProjection& projection) {
    return projection.source == p && !is_diagonal(projection.weights);
  });
}

/// Returns the most that a junction can hold, if it only adds up spikes.
std::optional<int> largest_sum(const Network& network, std::size_t p) {
  const FloatPopulation& population = network.populations[p];
  if (population != junction(population.name, population.size) || is_tapped(network, p))
    return std::nullopt;
  double total = 0;
  for (const FloatProjection& projection : network.projections) {
    if (projection.target != p) continue;
    const std::vector<float>& values = stored_values(projection.weights);
    const std::optional<int> most = most_spikes(network, projection.source);
    if (!most || values.empty() || !is_diagonal(projection.weights) ||
        !std::ranges::all_of(values, [](float w) { return w > 0 && w == std::floor(w); }))
      return std::nullopt;
    total += 1.0 * *most * std::ranges::max(values);
  }
  return total > 0 && total <= most_summed_levels ? std::optional(static_cast<int>(total))
                                                  : std::nullopt;
}

/// Makes a junction send the whole numbers up to `most` that it holds as spikes. None of them ties
/// with a multiple of the threshold.
void send_as_spikes(FloatPopulation& population, int most) {
  const auto levels = static_cast<float>(most);
  population.firing = {std::vector(population.size, levels / (levels + 0.5F)),
                       Comparison::ge,
                       Reset::none,
                       std::vector<float>(population.size),
                       most > 1 ? Message::count : Message::spike,
                       most};
}

std::size_t add_junction(Network& network, std::string name, std::size_t size) {
  if (size > limits::neurons - neuron_count(network)) {
    throw Error(fmt::format("{} takes the network above the limit of {} neurons", quote(name),
                            limits::neurons),
                "pool over smaller windows");
  }
  network.populations.push_back(junction(std::move(name), size));
  return network.populations.size() - 1;
}

/// Returns a new population that fires where the weighted messages reach a whole `level`.
std::size_t add_detector(Network& network, const std::string& name, std::size_t source,
                         Weights<float> weights, int level) {
  const std::size_t size = target_count(weights);
  const std::size_t p = add_junction(network, name, size);
  network.populations[p].firing = {std::vector(size, static_cast<float>(level) - 0.5F),
                                   Comparison::gt, Reset::none, std::vector<float>(size)};
  network.projections.push_back({name, source, p, 0, std::move(weights)});
  return p;
}

void pool_levels(Network& network, const FloatProjection& pool, int most) {
  const auto ones = [](std::size_t size) { return diagonal(std::vector(size, 1.0F)); };
  for (int level = 1; level <= most; ++level) {
    std::size_t reached = pool.source;
    if (most > 1)
      reached = add_detector(network, fmt::format("{}/level{}", pool.name, level), reached,
                             ones(source_count(pool.weights)), level);
    const std::size_t any =
        add_detector(network, fmt::format("{}/any{}", pool.name, level), reached, pool.weights, 1);
    network.projections.push_back(
        {pool.name, any, pool.target, pool.delay_steps, ones(target_count(pool.weights))});
  }
}

/// A value in the contest, as the sum of one neuron from the source and from some later rounds.
struct Contender {
  std::vector<std::pair<std::size_t, std::uint32_t>> parts;

  void add_to(SparseWeights<float>& weights, std::size_t source, float sign) const {
    for (const auto& [population, neuron] : parts) {
      if (population == source) weights.add(neuron, sign);
    }
  }
};

/// Each round is a population of rectified differences, and halves the contenders of every window.
void pool_by_contest(Network& network, const FloatProjection& pool) {
  std::vector<std::vector<Contender>> windows(target_count(pool.weights));
  for (std::size_t i = 0; i < windows.size(); ++i) {
    for_each_synapse(pool.weights, i, [&](std::size_t j, float) {
      windows[i].push_back({{{pool.source, static_cast<std::uint32_t>(j)}}});
    });
  }
  std::vector<std::size_t> sources{pool.source};
  const auto connect = [&](const std::string& name, std::size_t target, std::size_t delay_steps,
                           auto add_rows) {
    for (const std::size_t source : sources) {
      SparseWeights<float> weights{
          network.populations[target].size, source_size(network, source), {0}};
      for (const auto& window : windows) add_rows(window, source, weights);
      network.projections.push_back({name, source, target, delay_steps, std::move(weights)});
    }
  };
  while (true) {
    std::size_t pairs = 0;
    for (const auto& window : windows) pairs += window.size() / 2;
    if (pairs == 0) break;
    const std::string name = fmt::format("{}/round{}", pool.name, sources.size());
    const std::size_t round = add_junction(network, name, pairs);
    network.populations[round].floor.emplace(pairs);
    connect(name, round, 0, [](const auto& window, std::size_t source, auto& weights) {
      for (std::size_t k = 0; k + 1 < window.size(); k += 2, weights.end_row()) {
        window[k].add_to(weights, source, -1);
        window[k + 1].add_to(weights, source, 1);
      }
    });
    std::uint32_t neuron = 0;
    for (auto& window : windows) {
      std::vector<Contender> winners;
      for (std::size_t k = 0; k < window.size(); k += 2) {
        winners.push_back(std::move(window[k]));
        if (k + 1 < window.size()) winners.back().parts.emplace_back(round, neuron++);
      }
      window = std::move(winners);
    }
    sources.push_back(round);
  }
  connect(pool.name, pool.target, pool.delay_steps,
          [](const auto& window, std::size_t source, auto& weights) {
            window.front().add_to(weights, source, 1);
            weights.end_row();
          });
}

}  // namespace

std::set<std::string> lower_pools_and_sums(Network& network) {
  std::set<std::string> kept;
  for (auto& projections = network.projections;
       std::ranges::any_of(projections, &FloatProjection::takes_max);) {
    const auto found = std::ranges::find_if(projections, &FloatProjection::takes_max);
    const FloatProjection pool = std::move(*found);
    projections.erase(found);
    if (const auto most = is_input(pool.source) ? std::nullopt : largest_sum(network, pool.source))
      send_as_spikes(network.populations[pool.source], *most);
    if (const auto most = most_spikes(network, pool.source); most && *most <= most_pooled_levels) {
      pool_levels(network, pool, *most);
      continue;
    }
    pool_by_contest(network, pool);
    // Fusing these would repeat the weights beside them, each time with other rounding errors.
    if (!is_input(pool.source)) kept.insert(network.populations[pool.source].name);
    if (feeds_weights(network, pool.target)) kept.insert(network.populations[pool.target].name);
  }
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    if (const auto most = largest_sum(network, p); most && *most > 1 && feeds_weights(network, p))
      send_as_spikes(network.populations[p], *most);
  }
  sort_populations(network);
  return kept;
}

}  // namespace lifc
