#include "runtime/reference/reference.h"

#include <algorithm>
#include <array>
#include <vector>

#include "runtime/base/integer.h"
#include "runtime/base/interrupt.h"

namespace lifc {
namespace {

using Value = std::int64_t;

Value bound(Value sum, const Bounds& bounds, ReferenceNeuron& neuron) {
  const Value value = wrap_to_bits(sum, bounds.register_bits);
  neuron.wrapped |= value != sum;
  if (bounds.min <= value && value <= bounds.max) return value;
  neuron.overflowed = true;
  const Value span = Value{bounds.max} - bounds.min + 1;
  switch (bounds.overflow) {
    case Overflow::saturate:
      return std::clamp<Value>(value, bounds.min, bounds.max);
    case Overflow::wrap:
      return value > bounds.max ? value - span : value + span;
    case Overflow::keep:
      break;
  }
  return value;
}

Value decay(const Stage& stage, std::size_t neuron, Value state) {
  return stage.rounding == Rounding::toward_zero
             ? decay_toward_zero(state, stage.keep[neuron], stage.decay_bits)
             : decay_to_nearest(state, stage.keep[neuron], stage.decay_bits);
}

/// Returns the sum of the adaptation's terms onto one target, from the state before the step.
Value adapt(const Population& population, std::size_t i, TermTarget target, Value inflow,
            const ReferenceNeuron& neuron) {
  if (!population.adaptation) return 0;
  const std::array<Value, 4> sources{neuron.voltage, neuron.adaptation, inflow, 1 << factor_bits};
  Value sum = 0;
  for (const auto& term : population.adaptation->terms) {
    if (term.to == target && (neuron.spiked || !term.after_spike))
      sum += term.factors[i] * sources.at(static_cast<std::size_t>(term.from));
  }
  return decay_to_nearest(sum, 1, factor_bits);
}

}  // namespace

ReferenceNeuron initial_neuron(const Population& population, std::size_t i) {
  return {population.current ? population.current->initial[i] : 0, population.voltage.initial[i],
          population.adaptation ? population.adaptation->initial[i] : 0};
}

Value step_neuron(const Population& population, std::size_t i, Value sum, ReferenceNeuron& neuron) {
  neuron.overflowed = false;
  Value inflow = shift_floor(bound(sum, population.drive_bounds, neuron), population.drive_shift);
  if (const auto& stage = population.current) {
    inflow = neuron.current =
        bound(decay(*stage, i, neuron.current) + inflow, stage->bounds, neuron);
  }
  const Bounds& bounds = population.voltage.bounds;
  const Value previous = neuron.voltage;
  const auto floored = [&](Value x) {
    return bound(population.floor ? std::max<Value>(x, (*population.floor)[i]) : x, bounds, neuron);
  };
  const Value coupling = adapt(population, i, TermTarget::voltage, inflow, neuron);
  const Value rise = adapt(population, i, TermTarget::threshold, inflow, neuron);
  neuron.adaptation =
      bound(adapt(population, i, TermTarget::adaptation, inflow, neuron), bounds, neuron);
  Value& v = neuron.voltage;
  v = floored(decay(population.voltage, i, previous) + inflow + population.voltage_bias[i] +
              coupling);
  if (!population.firing) return v;

  const Firing& firing = *population.firing;
  const Value threshold = firing.threshold[i];
  const Value earlier = firing.spikes_at(i, previous);
  const Value owed = threshold * earlier;
  if (firing.reset == Reset::subtract_delayed) v = floored(v - owed);
  if (firing.reset == Reset::zero_delayed && earlier != 0) v = firing.reset_value[i];
  const Value spikes =
      firing.spikes_at(i, firing.reset == Reset::subtract_no_delay ? v - owed : v - rise);
  neuron.spiked = spikes != 0;
  if (spikes == 0) return 0;
  if (firing.reset == Reset::zero) v = firing.reset_value[i];
  if (firing.reset == Reset::subtract || firing.reset == Reset::subtract_no_delay) {
    v = bound(v - threshold * spikes, bounds, neuron);
  }
  return spikes;
}

namespace {

constexpr Features handled =
    feature::integer_lif | feature::beyond_lif | feature::endless | feature::several_inputs;

/// One sample's run.
class Run {
 public:
  Run(const Program& program, const Samples<std::int32_t>& input, std::size_t sample,
      Shifting shifting)
      : program_(program),
        input_(input),
        sample_(sample),
        shifting_(shifting),
        incoming_(program.populations.size()) {
    std::vector<std::size_t> longest_delay(program.populations.size());
    for (const Projection& projection : program.projections) {
      incoming_[projection.target].push_back(&projection);
      if (is_input(projection.source)) continue;
      std::size_t& longest = longest_delay[projection.source];
      longest = std::max(longest, std::min(projection.delay_steps, input.steps));
    }
    for (std::size_t p = 0; p < program.populations.size(); ++p) {
      const Population& population = program.populations[p];
      auto& neurons = neurons_.emplace_back(population.size);
      for (std::size_t i = 0; i < population.size; ++i) neurons[i] = initial_neuron(population, i);
      sent_.push_back(Samples<std::int32_t>::zeros(1, longest_delay[p] + 1, population.size));
    }
  }

  /// Takes population p's step at time `now`, if it has one.
  void step(std::size_t p, std::size_t now, PopulationTrace<std::int32_t>& trace) {
    const Population& population = program_.populations[p];
    if (now < population.start_step || now >= population.start_step + input_.steps) return;
    const std::size_t own_step = now - population.start_step;
    const auto& clearing = population.clearing;
    for (std::size_t i = 0; i < population.size; ++i) {
      auto sum = bias_at<Value>(population, i, own_step);
      for (const Projection* projection : incoming_[p]) sum += arriving(*projection, i, now);
      ReferenceNeuron& neuron = neurons_[p][i];
      if (clearing && own_step % clearing->period_steps == clearing->offset_steps) neuron = {};
      const Value message = step_neuron(population, i, sum, neuron);
      sent_[p].at(0, own_step % sent_[p].steps)[i] = static_cast<std::int32_t>(message);
      trace.overflows += neuron.overflowed ? 1 : 0;
      record(trace.messages, own_step, i, message);
      record(trace.currents, own_step, i, neuron.current);
      record(trace.voltages, own_step, i, neuron.voltage);
    }
  }

 private:
  /// Returns what a projection adds to one neuron's drive at time `now`.
  Value arriving(const Projection& projection, std::size_t neuron, std::size_t now) const {
    const std::size_t source = projection.source;
    const std::size_t start = start_step(program_, source);
    if (now < start + projection.delay_steps) return 0;
    const std::size_t step = now - start - projection.delay_steps;
    const auto messages = is_input(source)
                              ? input_.at(sample_, step).subspan(first_column(program_, source))
                              : sent_[source].at(0, step % sent_[source].steps);
    const bool drops_bits = shifting_ == Shifting::each_product && projection.shift < 0;
    const Value kept_bits = drops_bits ? -(Value{1} << -projection.shift) : -1;
    std::uint64_t sum = 0;  // Unsigned, so that it may wrap.
    for_each_synapse(projection.weights, neuron, [&](std::size_t from, Value weight) {
      sum += static_cast<std::uint64_t>(weight * messages[from] & kept_bits);
    });
    return wrap_to_bits(shift_floor(wrap_to_bits(static_cast<Value>(sum), 32), projection.shift),
                        32);
  }

  void record(Samples<std::int32_t>& values, std::size_t step, std::size_t i, Value value) const {
    if (values.count > 0) values.at(sample_, step)[i] = static_cast<std::int32_t>(value);
  }

  const Program& program_;
  const Samples<std::int32_t>& input_;
  std::size_t sample_;
  Shifting shifting_;
  std::vector<std::vector<const Projection*>> incoming_;
  std::vector<std::vector<ReferenceNeuron>> neurons_;
  /// Each population's latest messages, in a ring over its own steps.
  std::vector<Samples<std::int32_t>> sent_;
};

}  // namespace

Trace run_reference(const Program& program, const Samples<std::int32_t>& input,
                    const Recording& recording, Shifting shifting) {
  require_features(program, handled, "the reference");
  Trace trace = blank_trace(program, input, recording);
  const std::size_t end = input.steps + latency_steps(program);
  for (std::size_t sample = 0; sample < input.count; ++sample) {
    Run run(program, input, sample, shifting);
    for (std::size_t now = 0; now < end; ++now) {
      throw_if_interrupted();
      for (std::size_t p = 0; p < program.populations.size(); ++p) run.step(p, now, trace[p]);
    }
  }
  return trace;
}

}  // namespace lifc
