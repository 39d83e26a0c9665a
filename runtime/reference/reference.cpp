#include "runtime/reference/reference.h"

#include <algorithm>
#include <array>
#include <map>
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
  std::uint64_t sum = 1 << (factor_bits - 1);  // Unsigned, since a shifted drive can wrap it.
  for (const auto& term : population.adaptation->terms) {
    if (term.to == target && (neuron.spiked || !term.after_spike))
      sum += static_cast<std::uint64_t>(term.factors[i]) *
             sources.at(static_cast<std::size_t>(term.from));
  }
  return static_cast<Value>(sum) >> factor_bits;
}

Value send_change(const Delta& delta, ReferenceNeuron& neuron) {
  const Value activation = delta.rectifies ? std::max<Value>(neuron.voltage, 0) : neuron.voltage;
  const Value change = wrap_to_bits(activation - neuron.sent, 32);
  if (wrap_to_bits(std::abs(change), 32) < delta.threshold) return 0;
  neuron.sent = activation;
  return shift_floor(change, -delta.shift);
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
  if (population.delta) return send_change(*population.delta, neuron);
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

std::optional<std::vector<std::int32_t>> idle_voltages(const Population& population,
                                                       std::size_t steps) {
  std::vector<std::int32_t> voltages(population.size);
  for (std::size_t i = 0; i < population.size; ++i) {
    ReferenceNeuron neuron;
    for (std::size_t step = 0; step < steps; ++step) {
      if (step_neuron(population, i, 0, neuron) != 0) return std::nullopt;
    }
    voltages[i] = static_cast<std::int32_t>(neuron.voltage);
  }
  return voltages;
}

namespace {

constexpr Features handled = feature::integer_lif | feature::beyond_lif | feature::delta |
                             feature::endless | feature::several_inputs;

/// One sample's run. Each population's step t reads what its sources sent in their step t - lag,
/// and a projection without lag leads to a later population.
class Run {
 public:
  Run(const Program& program, Shifting shifting, std::size_t most_steps)
      : program_(program), shifting_(shifting), incoming_(program.populations.size()) {
    require_features(program, handled, "the reference");
    std::map<std::size_t, std::size_t> longest_lag;
    for (const Projection& projection : program.projections) {
      incoming_[projection.target].push_back(&projection);
      std::size_t& longest = longest_lag[projection.source];
      longest =
          std::max(longest, std::min<std::size_t>(lag_steps(program, projection), most_steps));
    }
    for (const auto& [source, lag] : longest_lag)
      sent_[source] = Samples<std::int32_t>::zeros(1, lag + 1, source_size(program, source));
    for (const Population& population : program.populations) {
      auto& neurons = neurons_.emplace_back(population.size);
      for (std::size_t i = 0; i < population.size; ++i) neurons[i] = initial_neuron(population, i);
    }
  }

  /// Goes on through one sample of the input, and records in that of the trace.
  void take(const Samples<std::int32_t>& input, std::size_t sample, Trace& trace) {
    for (std::size_t row = 0; row < input.steps; ++row, ++now_) {
      throw_if_interrupted();
      for (std::size_t k = 0; k < program_.inputs.size(); ++k)
        send(from_input(k), input.at(sample, row).subspan(first_column(program_, from_input(k))));
      for (std::size_t p = 0; p < program_.populations.size(); ++p) step(p, sample, row, trace[p]);
    }
  }

 private:
  void step(std::size_t p, std::size_t sample, std::size_t row,
            PopulationTrace<std::int32_t>& trace) {
    const Population& population = program_.populations[p];
    const auto& clearing = population.clearing;
    messages_.resize(population.size);
    for (std::size_t i = 0; i < population.size; ++i) {
      auto sum = bias_at<Value>(population, i, now_);
      for (const Projection* projection : incoming_[p]) sum += arriving(*projection, i);
      ReferenceNeuron& neuron = neurons_[p][i];
      if (clearing && now_ % clearing->period_steps == clearing->offset_steps) neuron = {};
      messages_[i] = static_cast<std::int32_t>(step_neuron(population, i, sum, neuron));
      trace.overflows += neuron.overflowed ? 1 : 0;
      const auto record = [&](Samples<std::int32_t>& values, Value value) {
        if (values.count > 0) values.at(sample, row)[i] = static_cast<std::int32_t>(value);
      };
      record(trace.messages, messages_[i]);
      record(trace.currents, neuron.current);
      record(trace.voltages, neuron.voltage);
    }
    send(p, messages_);
  }

  void send(std::size_t source, std::span<const std::int32_t> messages) {
    if (!sent_.contains(source)) return;
    Samples<std::int32_t>& ring = sent_.at(source);
    std::copy_n(messages.begin(), ring.width, ring.at(0, now_ % ring.steps).begin());
  }

  /// Returns what a projection adds to one neuron's drive.
  Value arriving(const Projection& projection, std::size_t neuron) const {
    const auto lag = static_cast<std::size_t>(lag_steps(program_, projection));
    if (now_ < lag) return 0;
    const Samples<std::int32_t>& ring = sent_.at(projection.source);
    const auto messages = ring.at(0, (now_ - lag) % ring.steps);
    const bool drops_bits = shifting_ == Shifting::each_product && projection.shift < 0;
    const Value kept_bits = drops_bits ? -(Value{1} << -projection.shift) : -1;
    std::uint64_t sum = 0;  // Unsigned, so that it may wrap.
    for_each_synapse(projection.weights, neuron, [&](std::size_t from, Value weight) {
      sum += static_cast<std::uint64_t>(weight * messages[from] & kept_bits);
    });
    return wrap_to_bits(shift_floor(wrap_to_bits(static_cast<Value>(sum), 32), projection.shift),
                        32);
  }

  const Program& program_;
  Shifting shifting_;
  std::size_t now_ = 0;
  std::vector<std::vector<const Projection*>> incoming_;
  std::vector<std::vector<ReferenceNeuron>> neurons_;
  /// Each source's latest messages, in a ring over the steps.
  std::map<std::size_t, Samples<std::int32_t>> sent_;
  std::vector<std::int32_t> messages_;
};

}  // namespace

Trace run_reference(const Program& program, const Samples<std::int32_t>& input,
                    const Recording& recording, Shifting shifting) {
  Trace trace = blank_trace(program, input, recording);
  for (std::size_t sample = 0; sample < input.count; ++sample)
    Run(program, shifting, input.steps).take(input, sample, trace);
  return trace;
}

Continuation<std::int32_t> start_reference(const Program& program, const Recording& recording) {
  return [&program, recording, run = Run(program, Shifting::sum, limits::steps)](
             const Samples<std::int32_t>& input) mutable {
    Trace trace = blank_trace(program, input, recording);
    run.take(input, 0, trace);
    return trace;
  };
}

}  // namespace lifc
