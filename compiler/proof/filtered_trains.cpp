#include "compiler/proof/filtered_trains.h"

#include <cmath>
#include <limits>

// Let F(t) = Σ d^(t-j) s(j) be a neuron's own train filtered by a decay d, and N(t) its count. The
// neurons treated here fire on P(t) - r F(t-1), where the free potential P does not depend on their
// spikes and r >= 0. Since F(t) = N(t) - (1 - d) Σ_{j<t} d^(t-1-j) N(j), of two runs with equal
// counts the one that was ahead has the smaller F. So raising P in any steps never lowers a count,
// and the runs on P's lower and upper bounds enclose every count.

namespace lifc::proof {
namespace {

std::vector<RealRange> filter_each(const std::vector<std::vector<std::int32_t>>& trains,
                                   double slow, double fast) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<RealRange> values(trains.front().size(), {infinity, -infinity});
  for (const auto& train : trains) {
    double once = 0;
    double twice = 0;
    for (std::size_t t = 0; t < values.size(); ++t) {
      once = slow * once + train[t];
      twice = fast * twice + once;
      values[t] = {std::min(values[t].low, twice), std::max(values[t].high, twice)};
    }
  }
  return values;
}

std::vector<RealRange> filter_bounds(const NeuronBounds& source, bool steady, std::size_t steps,
                                     double slow, double fast) {
  std::vector<RealRange> values(steps);
  RealRange once;
  RealRange twice;
  RealRange earlier_totals;
  for (std::size_t t = 0; t < steps; ++t) {
    const Range message = source.states[steady ? 0 : t].message;
    once = {slow * once.low + real(message.low), slow * once.high + real(message.high)};
    if (!steady) {
      const RealRange total{real(source.totals[t].low), real(source.totals[t].high)};
      once = {std::max(once.low, total.low - (1 - slow) * earlier_totals.high),
              std::min(once.high, total.high - (1 - slow) * earlier_totals.low)};
      earlier_totals = {slow * earlier_totals.low + total.low,
                        slow * earlier_totals.high + total.high};
    }
    values[t] = twice = {fast * twice.low + once.low, fast * twice.high + once.high};
  }
  return values;
}

}  // namespace

struct FilteredTrains::LinearForm {
  double current_decay = 0;
  double voltage_decay = 0;
  /// The r and d of the comment above.
  double reset = 0;
  double reset_decay = 0;
  /// Whether the potential lives in the current. What the voltage keeps is then taken as an error.
  bool in_current = false;

  static std::optional<LinearForm> of(const Population& population, const Incoming& incoming,
                                      std::size_t i, bool fires) {
    const double alpha = population.current ? decay_of(*population.current, i) : 0;
    const double beta = decay_of(population.voltage, i);
    if (!population.firing && !incoming.feedback.empty()) return std::nullopt;
    if (!fires) return LinearForm{alpha, beta};
    const Firing& firing = population.firing.value();
    const double threshold = firing.threshold[i];
    const bool single = firing.message == Message::spike;
    if (single && firing.reset == Reset::zero) {
      bool wraps = false;
      const double feedback = real(feedback_term(incoming, i, exactly(1), wraps).low);
      if (wraps || feedback > 0 || beta > alpha) return std::nullopt;
      return LinearForm{alpha, 0, std::ldexp(-feedback, population.drive_shift), alpha, true};
    }
    if (!incoming.feedback.empty() || threshold < 0) return std::nullopt;
    if (firing.reset == Reset::none) return LinearForm{alpha, beta};
    if (firing.reset == Reset::subtract || (single && firing.reset == Reset::subtract_no_delay))
      return LinearForm{alpha, beta, beta * threshold, beta};
    if (single && firing.reset == Reset::subtract_delayed)
      return LinearForm{alpha, beta, threshold, beta};
    return std::nullopt;
  }
};

FilteredTrains::FilteredTrains(const Population& population, const Incoming& incoming,
                               const std::vector<BoundedInput>& links, std::size_t steps)
    : population_(population),
      incoming_(incoming),
      links_(links),
      steps_(steps),
      cache_(links.size()) {}

const FilteredTrains::Filtered& FilteredTrains::filtered(std::size_t link, std::size_t source,
                                                         const LinearForm& form) {
  const LayerBounds& layer = *links_[link].source;
  cache_[link].resize(layer.neurons.size());
  Filtered& entry = cache_[link][source];
  // Filters commute, and the totals say most about the slower one.
  const double slow = std::max(form.current_decay, form.voltage_decay);
  const double fast = std::min(form.current_decay, form.voltage_decay);
  if (entry.decays == std::pair(slow, fast)) return entry;
  const NeuronBounds& neuron = layer.neurons[source];
  entry = {{slow, fast},
           neuron.trains.empty() ? filter_bounds(neuron, layer.steady, steps_, slow, fast)
                                 : filter_each(neuron.trains, slow, fast)};
  entry.largest_message = largest_message(neuron);
  return entry;
}

/// Returns bounds that P lies strictly within.
std::vector<RealRange> FilteredTrains::free_potentials(std::size_t neuron, const LinearForm& form,
                                                       const NeuronBounds& bounds) {
  const double unit = std::exp2(population_.drive_shift);
  std::vector<RealRange> potentials(steps_);
  RoundingMargin margin;
  margin.add_term(form.reset);
  for (std::size_t k = 0; k < links_.size(); ++k) {
    const BoundedInput& link = links_[k];
    const double gain = std::ldexp(unit, link.projection->shift);
    for_each_synapse(link.projection->weights, neuron, [&](std::size_t source, double weight) {
      if (weight == 0) return;
      const Filtered& train = filtered(k, source, form);
      margin.add_term(weight * gain * train.largest_message);
      for (std::size_t t = link.lag_steps; t < steps_; ++t)
        potentials[t] += train.values[t - link.lag_steps] * (weight * gain);
    });
  }

  const std::int64_t start = clears_at(population_, 0) ? 0 : population_.voltage.initial[neuron];
  const auto& firing = population_.firing;
  const double owed = firing && firing->reset == Reset::subtract_delayed
                          ? real(firing->threshold[neuron] * (*firing).spikes_at(neuron, start))
                          : 0;
  const std::vector<RealRange> currents =
      bias_currents(population_, neuron, links_, steps_, margin);
  const double slack = margin.after(steps_);
  RealRange voltage{real(start), real(start)};
  for (std::size_t t = 0; t < steps_; ++t) {
    // A decay is rounded by less than 1.
    voltage = {form.voltage_decay * voltage.low - 1, form.voltage_decay * voltage.high + 1};
    if (form.in_current) {
      const Range kept = decayed(population_.voltage, neuron,
                                 t > 0 ? bounds.states[t - 1].voltage : exactly(start));
      voltage = {real(kept.low), real(kept.high)};
    }
    const double added = population_.voltage_bias[neuron] - (t == 0 ? owed : 0);
    voltage += {currents[t].low + added, currents[t].high + added};
    potentials[t] += {voltage.low - slack, voltage.high + slack};
  }
  return potentials;
}

void FilteredTrains::tighten(std::size_t neuron, NeuronBounds& bounds) {
  if (clears_later(population_, steps_)) return;
  const bool fires = population_.firing && bounds.totals.back().high > 0;
  const auto form = LinearForm::of(population_, incoming_, neuron, fires);
  if (!form) return;
  const std::vector<RealRange> potentials = free_potentials(neuron, *form, bounds);
  const auto whole = [](double value) {
    return static_cast<std::int64_t>(std::floor(std::clamp(value, -0x1p40, 0x1p40)));
  };
  if (!fires) {
    for (std::size_t t = 0; t < steps_; ++t) {
      StateRange& state = bounds.states[t];
      state.voltage = overlap(state.voltage, {whole(potentials[t].low), whole(potentials[t].high)});
      if (!population_.firing) state.message = state.voltage;
    }
    return;
  }

  const Firing& firing = population_.firing.value();
  const double threshold = firing.threshold[neuron];
  const auto run_step = [&](double potential, double& own_train) {
    const double v = potential - form->reset * own_train;
    std::int64_t spikes = v >= threshold ? 1 : 0;
    if (spikes > 0 && firing.message == Message::count) spikes = whole(v / threshold);
    own_train = form->reset_decay * own_train + real(spikes);
    return spikes;
  };
  RealRange own_trains;
  Range total;
  // A neuron that does not delay its reset needs a second threshold while the last step left one.
  // That only takes spikes away, so the lower run pays it wherever an equal count might.
  const bool withholds = firing.reset == Reset::subtract_no_delay;
  double left = clears_at(population_, 0) ? 0 : population_.voltage.initial[neuron];
  double earlier_totals = 0;
  for (std::size_t t = 0; t < steps_; ++t) {
    const double withheld = withholds && left >= threshold ? threshold : 0;
    total.low += run_step(potentials[t].low - withheld, own_trains.low);
    total.high += run_step(potentials[t].high, own_trains.high);
    bounds.totals[t] = overlap(bounds.totals[t], total);
    const double least_train = real(total.low) - (1 - form->reset_decay) * earlier_totals;
    left = potentials[t].high - threshold * least_train;
    earlier_totals = form->reset_decay * earlier_totals + real(bounds.totals[t].high);
  }
  reconcile(bounds);
}

}  // namespace lifc::proof
