#include "compiler/proof/reset_windows.h"

#include <cmath>
#include <limits>
#include <optional>

namespace lifc::proof {
namespace {

/// Keeps a thread's cache within 128 MiB.
constexpr std::size_t most_windows = std::size_t{1} << 23;
/// The work grows with the square of the steps.
constexpr std::size_t most_steps = 128;

/// Widens `windows` to hold the sums of these currents, each decayed until the window's last step.
void include_sums(const std::vector<RealRange>& currents, double decay,
                  std::vector<RealRange>& windows) {
  const std::size_t steps = currents.size();
  for (std::size_t first = 0; first < steps; ++first) {
    RealRange sum;
    for (std::size_t last = first; last < steps; ++last) {
      sum = {decay * sum.low + currents[last].low, decay * sum.high + currents[last].high};
      RealRange& window = windows[first * steps + last];
      window = {std::min(window.low, sum.low), std::max(window.high, sum.high)};
    }
  }
}

std::vector<RealRange> empty_windows(std::size_t steps) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  return {steps * steps, {infinity, -infinity}};
}

std::vector<RealRange> source_windows(const BoundedInput& link, std::size_t source,
                                      std::size_t steps, double alpha, double beta) {
  const NeuronBounds& neuron = link.source->neurons[source];
  std::vector<RealRange> windows = empty_windows(steps);
  std::vector<RealRange> currents(steps);
  const auto include = [&](const auto& message_at) {
    RealRange current;
    for (std::size_t t = link.lag_steps; t < steps; ++t) {
      const Range message = message_at(t - link.lag_steps);
      currents[t] = current = {alpha * current.low + real(message.low),
                               alpha * current.high + real(message.high)};
    }
    include_sums(currents, beta, windows);
  };
  for (const auto& train : neuron.trains) include([&](std::size_t t) { return exactly(train[t]); });
  if (neuron.trains.empty())
    include([&](std::size_t t) { return neuron.states[link.source->steady ? 0 : t].message; });
  return windows;
}

void join(std::optional<Range>& counts, Range more) {
  counts = counts ? hull(*counts, more) : more;
}

}  // namespace

ResetWindows::ResetWindows(const Population& population, const Incoming& incoming,
                           const std::vector<BoundedInput>& links, std::size_t steps)
    : population_(population), links_(links), steps_(steps) {
  const auto& firing = population.firing;
  if (!firing || firing->reset != Reset::zero || firing->message != Message::spike ||
      !incoming.feedback.empty() || steps > most_steps || clears_later(population, steps)) {
    return;
  }
  std::size_t sources = 0;
  bool listed = false;
  for (const BoundedInput& link : links) {
    sources += link.source->neurons.size();
    for (const NeuronBounds& source : link.source->neurons) listed |= source.trains.size() > 1;
  }
  applies_ = listed && sources * steps * steps <= most_windows;
  if (!applies_) return;
  for (const BoundedInput& link : links) cache_.emplace_back(link.source->neurons.size());
}

/// Returns bounds that the potential lies strictly within, at the end of a window without spikes.
ResetWindows::Windows ResetWindows::potentials(std::size_t neuron) {
  const double alpha = population_.current ? decay_of(*population_.current, neuron) : 0;
  const double beta = decay_of(population_.voltage, neuron);
  const double unit = std::exp2(population_.drive_shift);
  const bool cleared = clears_at(population_, 0);
  RoundingMargin margin;

  // Each decay is rounded by less than 1.
  std::vector<RealRange> inflow = bias_currents(population_, neuron, links_, steps_, margin);
  const double offset = population_.voltage_bias[neuron];
  for (RealRange& value : inflow) value = {value.low + offset - 1, value.high + offset + 1};
  Windows windows = empty_windows(steps_);
  include_sums(inflow, beta, windows);

  for (std::size_t k = 0; k < links_.size(); ++k) {
    const BoundedInput& link = links_[k];
    const double gain = std::ldexp(unit, link.projection->shift);
    for_each_synapse(link.projection->weights, neuron, [&](std::size_t source, double weight) {
      if (weight == 0) return;
      Cached& cached = cache_[k][source];
      if (cached.decays != std::pair(alpha, beta))
        cached = {{alpha, beta}, source_windows(link, source, steps_, alpha, beta)};
      margin.add_term(weight * gain * largest_message(link.source->neurons[source]));
      for (std::size_t first = 0; first < steps_; ++first) {
        for (std::size_t w = first * steps_ + first; w < (first + 1) * steps_; ++w)
          windows[w] += cached.windows[w] * (weight * gain);
      }
    });
  }

  const double slack = margin.after(steps_);
  for (std::size_t first = 0; first < steps_; ++first) {
    double start = first > 0 ? population_.firing.value().reset_value[neuron]
                   : cleared ? 0
                             : population_.voltage.initial[neuron];
    for (std::size_t last = first; last < steps_; ++last) {
      start *= beta;
      windows[first * steps_ + last] += {start - slack, start + slack};
    }
  }
  return windows;
}

void ResetWindows::tighten(std::size_t neuron, NeuronBounds& bounds) {
  const Windows windows = potentials(neuron);
  const double threshold = population_.firing.value().threshold[neuron];
  // By the first step since the last spike: the counts with which the neuron can be there.
  std::vector<std::optional<Range>> counts(steps_ + 1);
  counts[0] = Range{};
  for (std::size_t t = 0; t < steps_; ++t) {
    Range& message = bounds.states[t].message;
    std::optional<Range> silent;
    for (std::size_t first = 0; first <= t; ++first) {
      std::optional<Range>& count = counts[first];
      if (!count) continue;
      const RealRange potential = windows[first * steps_ + t];
      if (potential.high >= threshold && message.high > 0) join(counts[t + 1], *count + exactly(1));
      if (potential.low < threshold && message.low == 0) {
        join(silent, *count);
      } else {
        count.reset();
      }
    }
    message = {silent ? 0 : 1, counts[t + 1] ? 1 : 0};
    std::optional<Range> total = counts[t + 1];
    if (silent) join(total, *silent);
    bounds.totals[t] = overlap(bounds.totals[t], total.value());
  }
  reconcile(bounds);
}

}  // namespace lifc::proof
