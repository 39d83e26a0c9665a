#include "compiler/quantize/source_traces.h"

#include <algorithm>
#include <numeric>

#include "compiler/passes/edit.h"

namespace lifc {
namespace {

constexpr std::size_t most_values = std::size_t{1} << 23;

/// Follows one source through one sample at a time.
struct Filter {
  std::size_t source = 0;
  std::size_t delay_steps = 0;
  float decay = 0;
  std::size_t size = 0;
  SourceTraces* traces = nullptr;
  /// Where an input's values start within a step.
  std::size_t first = 0;
};

/// Returns the slowest decay that a population's drive meets, averaged over its neurons.
float memory_of(const Network& network, std::size_t p) {
  const FloatPopulation& population = network.populations[p];
  const auto mean = [&](const std::vector<float>& values) {
    return static_cast<float>(std::accumulate(values.begin(), values.end(), 0.0) /
                              static_cast<double>(population.size));
  };
  float slowest = std::max(population.current ? mean(population.current->keep) : 0,
                           mean(population.voltage.keep));
  for (const auto& term : population.adaptation.value_or(Adaptation<float>{}).terms) {
    if (term.to == TermTarget::voltage && term.from == TermSource::voltage && !term.after_spike)
      slowest = std::max(slowest, mean(term.factors));
  }
  for (const FloatProjection& projection : network.projections) {
    if (projection.source == p && projection.target == p && !population.firing &&
        is_diagonal(projection.weights)) {
      slowest = std::max(slowest, mean(stored_values(projection.weights)));
    }
  }
  return std::min(slowest, 1.0F);
}

class Recorder {
 public:
  Recorder(const std::vector<Filter>& filters, const Samples<float>& samples, std::size_t snapshots,
           std::vector<float> SourceTraces::*destination)
      : filters_(filters),
        samples_(samples),
        snapshots_(snapshots),
        destination_(destination),
        sums_(filters.size()) {}

  /// Takes a step of the `place`-th sample that is measured. Any input stands for all of them.
  void operator()(std::size_t place, std::size_t source, std::size_t step,
                  std::span<const float> messages) {
    for (std::size_t f = 0; f < filters_.size(); ++f) {
      const Filter& filter = filters_[f];
      const std::size_t arrival = step + filter.delay_steps + 1;  // Counted from 1.
      if ((is_input(filter.source) ? from_input() : filter.source) != source ||
          arrival > samples_.steps)
        continue;
      std::vector<float>& sum = sums_[f];
      if (step == 0) sum.assign(filter.size, 0.0F);
      const float decay = filter.decay;
      std::ranges::transform(sum, messages.subspan(filter.first), sum.begin(),
                             [=](float old, float sent) { return decay * old + sent; });
      const std::size_t snapshot = (arrival - 1) * snapshots_ / samples_.steps;
      if (arrival * snapshots_ / samples_.steps == snapshot) continue;
      float weight = 0;
      for (std::size_t k = 0; k < arrival; ++k) weight = filter.decay * weight + 1;
      float* row = &(filter.traces->*destination_)[(place * snapshots_ + snapshot) * filter.size];
      for (std::size_t j = 0; j < sum.size(); ++j) row[j] = sum[j] / weight;
    }
  }

 private:
  const std::vector<Filter>& filters_;
  const Samples<float>& samples_;
  std::size_t snapshots_;
  std::vector<float> SourceTraces::*destination_;
  std::vector<std::vector<float>> sums_;
};

/// Subtracts each column's mean, and returns the means.
std::vector<double> centre(std::vector<float>& values, std::size_t rows) {
  std::vector<double> means(values.size() / rows);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t j = 0; j < means.size(); ++j) means[j] += values[row * means.size() + j];
  }
  for (double& mean : means) mean /= static_cast<double>(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t j = 0; j < means.size(); ++j)
      values[row * means.size() + j] -= static_cast<float>(means[j]);
  }
  return means;
}

/// Returns the fitted samples, or evenly spaced ones among them if the network is large.
Samples<float> affordable(const Network& network, const Calibration& calibration) {
  constexpr std::size_t most_neuron_steps = std::size_t{1} << 26;
  constexpr std::size_t fewest = 64;
  const Samples<float>& all = calibration.all;
  // A convolution's positions are samples too.
  std::size_t shared = 0;
  for (std::size_t p = 0; p < network.populations.size(); ++p)
    shared += channel_size(network, p) > 1 ? network.populations[p].size : 0;
  const std::size_t count =
      std::min(calibration.fitted, std::max(most_neuron_steps / (shared * all.steps + 1), fewest));
  Samples<float> some = all.slice(0, 0);
  for (std::size_t k = 0; k < count; ++k) some.append(all, k * calibration.fitted / count);
  return some;
}

}  // namespace

Tracer::Tracer(const Network& exact, const Calibration& calibration, std::size_t threads)
    : exact_(exact),
      samples_(affordable(exact, calibration)),
      of_exact_(samples_, threads),
      of_rounded_(samples_, threads) {}

TraceSet Tracer::trace(const Network& rounded, const std::vector<std::size_t>& projections,
                       const std::vector<bool>& is_final) {
  const Network& exact = exact_;
  const Samples<float>& samples = samples_;
  TraceSet set;
  std::vector<Filter> filters;
  std::size_t width = 0;
  std::vector<std::size_t> sources;
  for (const std::size_t k : projections) {
    const FloatProjection& projection = exact.projections[k];
    const auto [entry, fresh] = set.try_emplace({projection.source, projection.delay_steps});
    if (!fresh) continue;
    filters.push_back({projection.source, projection.delay_steps,
                       memory_of(exact, projection.target), source_count(projection.weights),
                       &entry->second,
                       is_input(projection.source) ? first_column(exact, projection.source) : 0});
    width += filters.back().size;
    if (!is_input(projection.source)) sources.push_back(projection.source);
  }
  if (filters.empty()) return set;
  const std::size_t snapshots = std::min<std::size_t>(samples.steps, !samples.constant  ? 8
                                                                     : !sources.empty() ? 4
                                                                                        : 1);
  const std::size_t count =
      std::clamp<std::size_t>(most_values / (snapshots * width), 1, samples.count);

  for (const auto destination : {&SourceTraces::exact, &SourceTraces::seen}) {
    for (const Filter& filter : filters)
      (filter.traces->*destination).resize(count * snapshots * filter.size);
    Recorder recorder(filters, samples, snapshots, destination);
    for (std::size_t k = 0; k < count * samples.steps; ++k) {
      const std::size_t place = k / samples.steps;
      recorder(place, from_input(), k % samples.steps,
               samples.at(place * samples.count / count, k % samples.steps));
    }
    if (sources.empty()) continue;
    const Network& network = destination == &SourceTraces::exact ? exact : rounded;
    Replay& replay = destination == &SourceTraces::exact ? of_exact_ : of_rounded_;
    replay.settle(network, is_final);
    replay.run(network, sources, count, [&] { return recorder; });
  }
  for (auto& [key, traces] : set) {
    traces.rows = count * snapshots;
    traces.mean_shift = centre(traces.seen, traces.rows);
    std::ranges::transform(traces.mean_shift, centre(traces.exact, traces.rows),
                           traces.mean_shift.begin(), std::minus());
  }
  return set;
}

}  // namespace lifc
