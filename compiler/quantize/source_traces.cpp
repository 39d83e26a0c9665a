#include "compiler/quantize/source_traces.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "models/simulate/simulate.h"
#include "runtime/base/parallel.h"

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

  /// Writes the rows of one sample, which is the `place`-th that is measured.
  void record(const std::optional<FloatSimulator>& simulator, std::size_t sample,
              std::size_t place) {
    for (std::size_t f = 0; f < filters_.size(); ++f) sums_[f].assign(filters_[f].size, 0.0F);
    for (std::size_t step = 0; step < samples_.steps; ++step)
      add(from_input(), step, samples_.at(sample, step), place);
    if (!simulator) return;
    simulator->observe(samples_, sample, sample + 1, [&](const FloatStep& now) {
      add(now.population, now.step, now.messages, place);
    });
  }

 private:
  void add(std::size_t source, std::size_t step, std::span<const float> messages,
           std::size_t place) {
    for (std::size_t f = 0; f < filters_.size(); ++f) {
      const Filter& filter = filters_[f];
      const std::size_t arrival = step + filter.delay_steps + 1;  // Counted from 1.
      if ((is_input(filter.source) ? from_input() : filter.source) != source ||
          arrival > samples_.steps)
        continue;
      std::vector<float>& sum = sums_[f];
      for (std::size_t j = 0; j < sum.size(); ++j)
        sum[j] = filter.decay * sum[j] + messages[filter.first + j];
      const std::size_t snapshot = (arrival - 1) * snapshots_ / samples_.steps;
      if (arrival * snapshots_ / samples_.steps == snapshot) continue;
      float weight = 0;
      for (std::size_t k = 0; k < arrival; ++k) weight = filter.decay * weight + 1;
      float* row = &(filter.traces->*destination_)[(place * snapshots_ + snapshot) * filter.size];
      for (std::size_t j = 0; j < sum.size(); ++j) row[j] = sum[j] / weight;
    }
  }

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

}  // namespace

TraceSet trace_sources(const Network& exact, const Network& rounded,
                       const std::vector<std::size_t>& projections, const Calibration& calibration,
                       std::size_t threads) {
  const Samples<float>& samples = calibration.all;
  TraceSet set;
  std::vector<Filter> filters;
  std::size_t width = 0;
  bool simulates = false;
  for (const std::size_t k : projections) {
    const FloatProjection& projection = exact.projections[k];
    const auto [entry, fresh] = set.try_emplace({projection.source, projection.delay_steps});
    if (!fresh) continue;
    filters.push_back({projection.source, projection.delay_steps,
                       memory_of(exact, projection.target), source_count(projection.weights),
                       &entry->second,
                       is_input(projection.source) ? first_column(exact, projection.source) : 0});
    width += filters.back().size;
    simulates = simulates || !is_input(projection.source);
  }
  if (filters.empty()) return set;
  const std::size_t snapshots = std::min<std::size_t>(samples.steps, !samples.constant ? 8
                                                                     : simulates       ? 4
                                                                                       : 1);
  const std::size_t count =
      std::clamp<std::size_t>(most_values / (snapshots * width), 1, calibration.fitted);

  for (const auto destination : {&SourceTraces::exact, &SourceTraces::seen}) {
    std::optional<FloatSimulator> simulator;
    if (simulates) simulator.emplace(destination == &SourceTraces::exact ? exact : rounded);
    for (const Filter& filter : filters)
      (filter.traces->*destination).resize(count * snapshots * filter.size);
    parallel_ranges(count, threads, [&](std::size_t begin, std::size_t end) {
      Recorder recorder(filters, samples, snapshots, destination);
      for (std::size_t k = begin; k < end; ++k)
        recorder.record(simulator, k * calibration.fitted / count, k);
    });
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
