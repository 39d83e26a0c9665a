#include "models/simulate/simulate.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "models/simulate/neurons.h"
#include "models/simulate/synapses.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/parallel.h"

namespace lifc {
namespace {

using simulate::Floats;
using simulate::padded;

/// How many samples of a constant input share one pass over the first dense weights.
constexpr std::size_t block_samples = 32;

struct Incoming {
  std::size_t source;
  std::size_t delay_steps;
  simulate::Layout weights;
  /// The source's values within a step of input, or of its population.
  std::size_t first;
  std::size_t size;
};

struct Unit {
  simulate::Neurons neurons;
  bool junction = false;
  std::vector<Incoming> incoming;
  /// The longest delay of the projections that leave it.
  std::size_t longest_delay = 0;
  /// From this step on, a constant input gives it a constant drive. Absent if it never does.
  std::optional<std::size_t> steady_from;

  /// Returns the first projection's weights, if they are dense and read the input. Since that sum
  /// starts from zero, computing it ahead changes no rounding.
  const simulate::DenseTiles* leading_input() const {
    if (incoming.empty() || !is_input(incoming.front().source)) return nullptr;
    return std::get_if<simulate::DenseTiles>(&incoming.front().weights);
  }
};

/// One thread's simulation of the samples of one input.
class Simulation {
 public:
  Simulation(const std::vector<Unit>& units, const Samples<float>& input)
      : units_(units), input_(input), buffers_(units.size()) {
    for (std::size_t p = 0; p < units.size(); ++p) {
      Buffers& own = buffers_[p];
      own.drive.resize(padded(units[p].neurons.size));
      own.ring_steps = std::min(units[p].longest_delay, input.steps) + 1;
      own.sent.resize(own.ring_steps * own.drive.size());
    }
  }

  template <class Observer>
  void run(std::size_t begin, std::size_t end, const Observer& observer) {
    for (std::size_t sample = begin; sample < end; ++sample) {
      const std::size_t slot = (sample - begin) % block_samples;
      if (slot == 0 && input_.constant) sum_ahead(sample, std::min(block_samples, end - sample));
      for (std::size_t p = 0; p < units_.size(); ++p) buffers_[p].state.restart(units_[p].neurons);
      for (std::size_t step = 0; step < input_.steps; ++step) {
        throw_if_interrupted();
        for (std::size_t p = 0; p < units_.size(); ++p) observer(advance(p, sample, slot, step));
      }
    }
  }

  /// Takes the next step of one sample, whose input so far is a ring over the steps.
  template <class Observer>
  void go_on(std::size_t step, const Observer& observer) {
    for (std::size_t p = 0; p < units_.size(); ++p) {
      if (step == 0) buffers_[p].state.restart(units_[p].neurons);
      observer(advance(p, 0, 0, step));
    }
  }

 private:
  struct Buffers {
    simulate::NeuronState state;
    Floats drive;
    /// The latest messages, in a ring over steps.
    Floats sent;
    std::size_t ring_steps = 1;
    /// The leading input's sums for each sample of a block. Empty if they are not computed ahead.
    Floats ahead;

    float* sent_in(std::size_t step) {
      return &sent[ring_steps == 1 ? 0 : step % ring_steps * drive.size()];
    }
  };

  void sum_ahead(std::size_t first, std::size_t count) {
    for (std::size_t p = 0; p < units_.size(); ++p) {
      const simulate::DenseTiles* tiles = units_[p].leading_input();
      if (tiles == nullptr || units_[p].incoming.front().size != input_.width) continue;
      Floats& ahead = buffers_[p].ahead;
      ahead.assign(count * tiles->padded_targets, 0.0F);
      add_samples(*tiles, input_.at(first, 0).data(), count, ahead.data(), scratch_);
    }
  }

  void gather_drive(const Unit& unit, Buffers& own, std::size_t sample, std::size_t slot,
                    std::size_t step) {
    std::span<const Incoming> remaining = unit.incoming;
    if (!own.ahead.empty() && step >= remaining.front().delay_steps) {
      std::copy_n(&own.ahead[slot * own.drive.size()], own.drive.size(), own.drive.data());
      remaining = remaining.subspan(1);
    } else {
      std::ranges::fill(own.drive, 0.0F);
    }
    for (const Incoming& incoming : remaining) {
      if (step < incoming.delay_steps) continue;
      const std::size_t then = step - incoming.delay_steps;
      const float* sent = is_input(incoming.source) ? input_.at(sample, then % input_.steps).data()
                                                    : buffers_[incoming.source].sent_in(then);
      add_messages(incoming.weights, {sent + incoming.first, incoming.size}, own.drive.data(),
                   scratch_);
    }
    finish_drive(unit.neurons, step, own.drive.data());
  }

  FloatStep advance(std::size_t p, std::size_t sample, std::size_t slot, std::size_t step) {
    const Unit& unit = units_[p];
    Buffers& own = buffers_[p];
    const bool steady = input_.constant && unit.steady_from && step > *unit.steady_from;
    if (!steady) gather_drive(unit, own, sample, slot, step);
    float* messages = own.sent_in(step);
    // Once its ring is full of one message, a junction with a steady drive has nothing to add.
    if (!steady || !unit.junction || step < *unit.steady_from + own.ring_steps) {
      step_neurons(unit.neurons, own.drive.data(), own.state, messages);
    }
    const std::size_t size = unit.neurons.size;
    const Floats& current = own.state.current.empty() ? own.drive : own.state.current;
    return {
        .population = p,
        .sample = sample,
        .step = step,
        .drive = {own.drive.data(), size},
        .current = {current.data(), size},
        .peak_voltage = {own.state.peak_voltage.data(), size},
        .voltage = {own.state.voltage.data(), size},
        .messages = {messages, size},
        .adaptation = {own.state.adaptation.data(), std::min(own.state.adaptation.size(), size)}};
  }

  const std::vector<Unit>& units_;
  const Samples<float>& input_;
  std::vector<Buffers> buffers_;
  simulate::Scratch scratch_;
};

void check_width(const Samples<float>& input, std::size_t input_size) {
  if (input.width == input_size) return;
  throw Error(fmt::format("the input has {} values per step; the network takes {}", input.width,
                          input_size),
              "pass samples of the network's input shape");
}

FloatTrace blank_trace(const std::vector<Unit>& units, const Recording& recording,
                       const Samples<float>& input) {
  FloatTrace trace;
  for (std::size_t p = 0; p < units.size(); ++p) {
    const simulate::Neurons& neurons = units[p].neurons;
    trace.push_back(lifc::blank_trace<float>(recording.at(p), input.count, input.steps,
                                             neurons.size, !neurons.current_decay.empty()));
  }
  return trace;
}

void record(const FloatStep& now, std::size_t row, FloatTrace& trace) {
  const auto keep = [&](Samples<float>& into, std::span<const float> values) {
    if (into.count > 0) std::ranges::copy(values, into.at(now.sample, row).begin());
  };
  keep(trace[now.population].messages, now.messages);
  keep(trace[now.population].voltages, now.voltage);
  keep(trace[now.population].currents, now.current);
}

/// Finds the populations that only the input feeds, directly or through junctions.
void find_steady_drives(std::vector<Unit>& units) {
  for (Unit& unit : units) {
    const auto& biases = unit.neurons.biases;
    std::optional<std::size_t> steady = biases.empty() ? 0 : biases.back().first_step;
    for (const Incoming& incoming : unit.incoming) {
      std::optional<std::size_t> source_steady = 0;
      if (!is_input(incoming.source)) {
        const Unit& source = units[incoming.source];
        source_steady = source.junction ? source.steady_from : std::nullopt;
      }
      if (!source_steady) {
        steady.reset();
        break;
      }
      steady = std::max(*steady, *source_steady + incoming.delay_steps);
    }
    unit.steady_from = steady;
  }
}

}  // namespace

struct FloatSimulator::Plan {
  std::size_t input_size = 0;
  std::vector<Unit> units;
};

FloatSimulator::FloatSimulator(const Network& network) {
  require_features(
      network,
      feature::float_lif | feature::beyond_lif | feature::max_pooling | feature::several_inputs,
      "the float simulator");
  auto plan = std::make_unique<Plan>();
  plan->input_size = network.input_size();
  for (const FloatPopulation& population : network.populations) {
    plan->units.push_back({simulate::Neurons(population), is_junction(population)});
  }
  for (const FloatProjection& projection : network.projections) {
    plan->units[projection.target].incoming.push_back(
        {projection.source, projection.delay_steps,
         projection.takes_max ? simulate::windows_of(projection.weights)
                              : simulate::arrange(projection.weights),
         is_input(projection.source) ? first_column(network, projection.source) : 0,
         source_size(network, projection.source)});
    if (is_input(projection.source)) continue;
    std::size_t& longest = plan->units[projection.source].longest_delay;
    longest = std::max(longest, projection.delay_steps);
  }
  find_steady_drives(plan->units);
  plan_ = std::move(plan);
}

FloatSimulator::FloatSimulator(FloatSimulator&&) noexcept = default;
FloatSimulator::~FloatSimulator() = default;

std::function<void(std::size_t, std::size_t)> FloatSimulator::observer(
    const Samples<float>& input, std::function<void(const FloatStep&)> see) const {
  check_width(input, plan_->input_size);
  return [simulation = Simulation(plan_->units, input), see = std::move(see)](
             std::size_t begin, std::size_t end) mutable { simulation.run(begin, end, see); };
}

FloatTrace FloatSimulator::run(const Samples<float>& input, const Recording& recording,
                               std::size_t threads) const {
  if (recording.size() != plan_->units.size()) {
    throw std::invalid_argument("a recording needs one entry per population");
  }
  check_width(input, plan_->input_size);
  FloatTrace trace = blank_trace(plan_->units, recording, input);
  parallel_ranges(input.count, threads, [&](std::size_t begin, std::size_t end) {
    Simulation(plan_->units, input).run(begin, end, [&](const FloatStep& now) {
      record(now, now.step, trace);
    });
  });
  return trace;
}

Continuation<float> FloatSimulator::start(const Recording& recording) const {
  std::size_t longest_delay = 0;
  for (const Unit& unit : plan_->units) {
    for (const Incoming& incoming : unit.incoming)
      longest_delay = std::max(longest_delay, incoming.delay_steps);
  }
  const auto ring = std::make_shared<Samples<float>>(
      Samples<float>::zeros(1, longest_delay + 1, plan_->input_size));
  return [&plan = *plan_, recording, ring, simulation = Simulation(plan_->units, *ring),
          step = std::size_t{0}](const Samples<float>& input) mutable {
    check_width(input, plan.input_size);
    FloatTrace trace = blank_trace(plan.units, recording, input);
    for (std::size_t row = 0; row < input.steps; ++row, ++step) {
      throw_if_interrupted();
      std::ranges::copy(input.at(0, row), ring->at(0, step % ring->steps).begin());
      simulation.go_on(step, [&](const FloatStep& now) { record(now, row, trace); });
    }
    return trace;
  };
}

}  // namespace lifc
