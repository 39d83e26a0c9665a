#include "compiler/passes/replay.h"

#include <algorithm>
#include <utility>

#include "models/simulate/simulate.h"
#include "runtime/base/parallel.h"

namespace lifc {
namespace {

constexpr std::size_t most_kept_bytes = std::size_t{96} << 20;

bool fits_bytes(const FloatPopulation& population) {
  const auto& firing = population.firing;
  return firing && (firing->message == Message::spike || firing->max_spikes.value_or(256) < 256);
}

}  // namespace

/// The populations that a run must simulate, as a network whose inputs are what they read.
struct Replay::Excerpt {
  Network network;
  /// What its populations and its inputs stand for.
  std::vector<std::size_t> populations;
  std::vector<std::size_t> sources;
};

Replay::Excerpt Replay::excerpt(const Network& network,
                                const std::vector<std::size_t>& wanted) const {
  std::vector<std::vector<std::size_t>> sources_of(network.populations.size());
  for (const FloatProjection& projection : network.projections)
    sources_of[projection.target].push_back(projection.source);
  std::map<std::size_t, std::size_t> simulated;
  std::map<std::size_t, std::size_t> read;
  for (std::vector<std::size_t> open = wanted; !open.empty();) {
    const std::size_t source = open.back();
    open.pop_back();
    if (is_input(source) || kept_.contains(source)) {
      read[source];
    } else if (simulated.try_emplace(source).second) {
      open.insert(open.end(), sources_of[source].begin(), sources_of[source].end());
    }
  }
  Excerpt part;
  for (auto& [source, index] : read) {
    index = from_input(part.sources.size());
    part.sources.push_back(source);
    part.network.inputs.push_back({{source_size(network, source)}});
  }
  for (auto& [p, index] : simulated) {
    index = part.populations.size();
    part.populations.push_back(p);
    part.network.populations.push_back(network.populations[p]);
  }
  for (const FloatProjection& projection : network.projections) {
    if (!simulated.contains(projection.target)) continue;
    FloatProjection& own = part.network.projections.emplace_back(projection);
    own.source = (read.contains(own.source) ? read : simulated).at(own.source);
    own.target = simulated.at(own.target);
  }
  return part;
}

void Replay::write_input(const Network& network, const Excerpt& part, std::size_t sample,
                         Samples<float>& input) const {
  for (std::size_t step = 0; step < (input.constant ? 1 : input.steps); ++step) {
    float* to = input.at(0, step).data();
    for (const std::size_t source : part.sources) {
      const std::size_t size = source_size(network, source);
      const std::size_t first = (sample * input.steps + step) * size;
      if (is_input(source)) {
        to = std::copy_n(&samples_.at(sample, step)[first_column(network, source)], size, to);
      } else if (const Kept& kept = kept_.at(source); kept.bytes.empty()) {
        to = std::copy_n(&kept.floats[first], size, to);
      } else {
        to = std::copy_n(&kept.bytes[first], size, to);
      }
    }
  }
}

void Replay::run(const Network& network, const std::vector<std::size_t>& wanted, std::size_t count,
                 const std::function<Observer()>& make_observer) const {
  const Excerpt part = excerpt(network, wanted);
  const FloatSimulator simulator(part.network);
  std::vector<bool> is_wanted(network.populations.size());
  for (const std::size_t p : wanted) is_wanted[p] = true;
  const bool constant = samples_.constant && std::ranges::all_of(part.sources, is_input);
  parallel_ranges(count, threads_, [&](std::size_t begin, std::size_t end) {
    const Observer observer = make_observer();
    auto input = Samples<float>::zeros(1, samples_.steps, part.network.input_size(), constant);
    std::size_t place = begin;
    const auto simulate = simulator.observer(input, [&](const FloatStep& now) {
      if (const std::size_t p = part.populations[now.population]; is_wanted[p])
        observer(place, p, now.step, now.messages);
    });
    for (; place < end; ++place) {
      write_input(network, part, place * samples_.count / count, input);
      for (std::size_t k = 0, first = 0; k < part.sources.size();
           first += part.network.inputs[k++].size()) {
        if (is_input(part.sources[k]) || !is_wanted[part.sources[k]]) continue;
        for (std::size_t step = 0; step < input.steps; ++step)
          observer(place, part.sources[k], step,
                   input.at(0, step).subspan(first, part.network.inputs[k].size()));
      }
      simulate(0, 1);
    }
  });
}

void Replay::settle(const Network& network, std::vector<bool> is_final) {
  // Whatever hears from a population that may change may change too.
  for (bool spreads = true; std::exchange(spreads, false);) {
    for (const FloatProjection& projection : network.projections) {
      if (is_input(projection.source) || is_final[projection.source] ||
          !is_final[projection.target])
        continue;
      is_final[projection.target] = false;
      spreads = true;
    }
  }
  std::map<std::size_t, Kept> next;
  for (const FloatProjection& projection : network.projections) {
    if (!is_input(projection.source) && is_final[projection.source] && !is_final[projection.target])
      next[projection.source];
  }
  const std::size_t rows = samples_.count * samples_.steps;
  std::size_t bytes = 0;
  std::vector<std::size_t> fresh;
  for (const auto& [p, kept] : next) {
    const FloatPopulation& population = network.populations[p];
    bytes += rows * population.size * (fits_bytes(population) ? 1 : sizeof(float));
    if (!kept_.contains(p)) fresh.push_back(p);
  }
  if (bytes > most_kept_bytes || next.size() + network.inputs.size() > limits::inputs) return;
  for (const std::size_t p : fresh) {
    const FloatPopulation& population = network.populations[p];
    fits_bytes(population) ? next[p].bytes.resize(rows * population.size)
                           : next[p].floats.resize(rows * population.size);
  }
  Observer keep = [&](std::size_t sample, std::size_t p, std::size_t step,
                      std::span<const float> messages) {
    Kept& kept = next.at(p);
    const std::size_t first = (sample * samples_.steps + step) * messages.size();
    if (kept.bytes.empty()) {
      std::ranges::copy(messages, &kept.floats[first]);
    } else {
      std::ranges::transform(messages, &kept.bytes[first],
                             [](float spikes) { return static_cast<std::uint8_t>(spikes); });
    }
  };
  if (!fresh.empty()) run(network, fresh, samples_.count, [&] { return keep; });
  for (auto& [p, kept] : kept_) {
    if (next.contains(p)) next[p] = std::move(kept);
  }
  kept_ = std::move(next);
}

}  // namespace lifc
