#include "runtime/program/neuron_ranges.h"

#include <cmath>
#include <limits>

namespace lifc {
namespace {

constexpr Range any_word{std::numeric_limits<std::int32_t>::min(),
                         std::numeric_limits<std::int32_t>::max()};

/// Passes values through a 32-bit register.
Range wrap_to_word(__int128_t low, __int128_t high, bool& wraps) {
  if (low < any_word.low || high > any_word.high) {
    wraps = true;
    if (low != high) return any_word;
  }
  return {wrap_to_bits(static_cast<std::int64_t>(low), 32),
          wrap_to_bits(static_cast<std::int64_t>(high), 32)};
}

void join(std::optional<StateRange>& branch, const StateRange& state) {
  branch = branch ? hull(*branch, state) : state;
}

}  // namespace

Range term_of(RangeSum exact, int shift, bool& wraps) {
  const Range sum = wrap_to_word(exact.low, exact.high, wraps);
  return wrap_to_word(shift_floor(sum.low, shift), shift_floor(sum.high, shift), wraps);
}

std::vector<Incoming> incoming_projections(const Program& program) {
  std::vector<Incoming> incoming(program.populations.size());
  for (const Projection& projection : program.projections) {
    const auto lag = static_cast<std::size_t>(lag_steps(program, projection));
    if (lag >= program.most_steps()) continue;
    const bool feedback =
        projection.source == projection.target && lag == 1 && is_diagonal(projection.weights);
    Incoming& target = incoming[projection.target];
    (feedback ? target.feedback : target.others).push_back(&projection);
  }
  return incoming;
}

Range feedback_term(const Incoming& incoming, std::size_t neuron, Range message, bool& wraps) {
  Range total;
  if (message == Range{}) return total;
  for (const Projection* projection : incoming.feedback) {
    const auto sent = [&](std::size_t) { return message; };
    total +=
        term_of(sum_range<__int128_t>(projection->weights, neuron, sent), projection->shift, wraps);
  }
  return total;
}

NeuronRanges::NeuronRanges(const Population& population, const Incoming& incoming,
                           std::size_t neuron)
    : population_(population), incoming_(incoming), neuron_(neuron) {
  branches_[0] = {exactly(population.current ? population.current->initial[neuron] : 0),
                  exactly(population.voltage.initial[neuron]), exactly(0)};
  if (!population.adaptation) return;
  const double keep = std::ldexp(population.voltage.keep[neuron], -population.voltage.decay_bits);
  adaptive_.emplace(population, neuron, keep, std::ldexp(1, -factor_bits), 2);
}

StateRange NeuronRanges::step(Range arriving) {
  const Range sum = arriving + exactly(bias_at<std::int64_t>(population_, neuron_, step_));
  const bool cleared = clears_at(population_, step_++);
  Branches next;
  for (const auto& branch : branches_) {
    if (!branch) continue;
    advance(cleared ? StateRange{} : *branch,
            sum + feedback_term(incoming_, neuron_, branch->message, may_overflow_), next);
  }
  settled_ = !cleared && next == branches_ && (!adaptive_ || adaptive_->is_settled());
  branches_ = next;
  if (next[1]) join(next[0], *next[1]);
  return next[0].value();
}

Range NeuronRanges::bound(Range sum, const Bounds& bounds) {
  if (bounds.min <= sum.low && sum.high <= bounds.max) return sum;
  may_overflow_ = true;
  const Range value =
      bounds.register_bits == 32 ? wrap_to_word(sum.low, sum.high, may_overflow_) : sum;
  if (bounds.overflow == Overflow::keep) return value;
  if (bounds.overflow == Overflow::saturate) {
    return {std::clamp<std::int64_t>(value.low, bounds.min, bounds.max),
            std::clamp<std::int64_t>(value.high, bounds.min, bounds.max)};
  }
  const Range span = exactly(std::int64_t{bounds.max} - bounds.min + 1);
  if (value.low > bounds.max) return value - span;
  if (value.high < bounds.min) return value + span;
  if (bounds.min <= value.low && value.high <= bounds.max) return value;
  return {std::min<std::int64_t>(bounds.min, value.low + span.low),
          std::max<std::int64_t>(bounds.max, value.high - span.low)};
}

Range NeuronRanges::floored(Range sum) {
  if (const auto& floor = population_.floor) {
    const std::int64_t least = (*floor)[neuron_];
    sum = {std::max(sum.low, least), std::max(sum.high, least)};
  }
  return bound(sum, population_.voltage.bounds);
}

Range NeuronRanges::changes(Range voltage) {
  const Delta& delta = population_.delta.value();
  if (delta.rectifies)
    voltage = {std::max<std::int64_t>(voltage.low, 0), std::max<std::int64_t>(voltage.high, 0)};
  activations_ = hull(activations_, voltage);
  const Range change = voltage - activations_;
  const Range word = wrap_to_word(change.low, change.high, may_overflow_);
  return hull(Range{word.low >> delta.shift, word.high >> delta.shift}, Range{});
}

/// Takes any step for a spike, and gives up on the states once one may have overflowed.
void NeuronRanges::adapt(StateRange state, Range inflow, Branches& next) {
  AdaptiveRanges& ranges = adaptive_.value();
  ranges.step(interval_cast<double>(inflow));
  const Bounds& bounds = population_.voltage.bounds;
  const RealRange both = hull(ranges.voltage(), ranges.adaptation());
  const bool fits = bounds.min <= both.low && both.high <= bounds.max;
  may_overflow_ |= !fits;
  join(next[0],
       {state.current, fits ? interval_cast<std::int64_t>(ranges.voltage()) : any_word, {0, 1}});
}

void NeuronRanges::advance(StateRange state, Range sum, Branches& next) {
  Range inflow = bound(sum, population_.drive_bounds) * (1 << population_.drive_shift);
  if (const auto& stage = population_.current)
    inflow = state.current = bound(decayed(*stage, neuron_, state.current) + inflow, stage->bounds);
  if (adaptive_) return adapt(state, inflow, next);
  const Bounds& bounds = population_.voltage.bounds;
  const Range previous = state.voltage;
  const Range rest =
      decayed(population_.voltage, neuron_, previous) + exactly(population_.voltage_bias[neuron_]);
  const Range voltage = rest + inflow;
  state.voltage = floored(voltage);
  if (!population_.firing) {
    state.message = population_.delta ? changes(state.voltage) : state.voltage;
    join(next[0], state);
    return;
  }
  const bool tied = population_.current && bounds.min <= voltage.low &&
                    voltage.high <= bounds.max &&
                    population_.firing->reset != Reset::subtract_delayed &&
                    population_.firing->reset != Reset::zero_delayed && !population_.floor;
  fire(previous, state, tied ? std::optional(rest) : std::nullopt, next);
}

/// If the voltage is the current plus `beside_current`, a spike or silence also limits the current.
void NeuronRanges::fire(Range previous, StateRange state, std::optional<Range> beside_current,
                        Branches& next) {
  const Firing& firing = *population_.firing;
  const Bounds& bounds = population_.voltage.bounds;
  const std::int64_t threshold = firing.threshold[neuron_];
  const auto spikes = [&](Range v) {
    return Range{firing.spikes_at(neuron_, v.low), firing.spikes_at(neuron_, v.high)};
  };
  const auto narrowed = [&](Range voltage, Range message) {
    return StateRange{
        beside_current ? overlap(state.current, voltage - *beside_current) : state.current, voltage,
        message};
  };
  Range v = state.voltage;
  if (firing.reset == Reset::subtract_delayed) v = floored(v - spikes(previous) * threshold);
  if (firing.reset == Reset::zero_delayed && spikes(previous).high > 0) {
    const Range value = exactly(firing.reset_value[neuron_]);
    v = spikes(previous).low > 0 ? value : hull(v, value);
  }
  const Range owed =
      firing.reset == Reset::subtract_no_delay ? spikes(previous) * threshold : Range{};
  const Range compared = v - owed;
  const std::int64_t least = threshold + (firing.comparison == Comparison::gt ? 1 : 0);
  if (compared.low < least)
    join(next[0], narrowed({v.low, std::min(v.high, least - 1 + owed.high)}, exactly(0)));
  if (compared.high < least) return;

  StateRange fired = narrowed({std::max(v.low, least + owed.low), v.high},
                              spikes({std::max(compared.low, least), compared.high}));
  if (firing.reset == Reset::zero) fired.voltage = exactly(firing.reset_value[neuron_]);
  if (firing.reset == Reset::subtract || firing.reset == Reset::subtract_no_delay) {
    Range left = fired.voltage - fired.message * threshold;
    if (firing.message == Message::count && !firing.max_spikes)
      left = overlap(left, owed + Range{0, threshold - 1});
    fired.voltage = bound(left, bounds);
  }
  join(next[1], fired);
}

}  // namespace lifc
