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

struct Incoming {
  std::size_t source;
  std::size_t delay_steps;
  FloatSynapses synapses;
};

struct Unit {
  FloatPopulation population;
  std::vector<Incoming> incoming;
  /// The longest delay of the projections that leave it.
  std::size_t longest_delay = 0;
  /// From this step on, a constant input gives it a constant drive. Absent if it never does.
  std::optional<std::size_t> steady_from;
};

/// One population's buffers in one thread.
struct Buffers {
  FloatState state;
  std::vector<float> drive;
  /// Its latest messages, in a ring over steps.
  Samples<float> sent;
};

void gather_drive(const Unit& unit, const Samples<float>& input, std::size_t sample,
                  std::size_t step, const std::vector<Buffers>& buffers, std::vector<float>& drive,
                  std::vector<float>& scratch) {
  const FloatPopulation& population = unit.population;
  drive.assign(population.size, 0.0F);
  for (const Incoming& incoming : unit.incoming) {
    if (step < incoming.delay_steps) continue;
    const std::size_t then = step - incoming.delay_steps;
    if (incoming.source == from_input) {
      incoming.synapses.add_to(drive, input.at(sample, then), scratch);
    } else {
      const Samples<float>& sent = buffers[incoming.source].sent;
      incoming.synapses.add_to(drive, sent.at(0, then % sent.steps), scratch);
    }
  }
  for (const auto& bias : population.biases) {
    if (step < bias.first_step) break;
    for (std::size_t i = 0; i < population.size; ++i) drive[i] += bias.values[i];
  }
  for (std::size_t i = 0; i < population.size; ++i) drive[i] *= population.gain[i];
}

/// Finds the populations that only the input feeds, directly or through junctions.
void find_steady_drives(std::vector<Unit>& units) {
  for (Unit& unit : units) {
    const auto& biases = unit.population.biases;
    std::optional<std::size_t> steady = biases.empty() ? 0 : biases.back().first_step;
    for (const Incoming& incoming : unit.incoming) {
      std::optional<std::size_t> source_steady = 0;
      if (incoming.source != from_input) {
        const Unit& source = units[incoming.source];
        source_steady = is_junction(source.population) ? source.steady_from : std::nullopt;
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
  auto plan = std::make_unique<Plan>();
  plan->input_size = network.input_size();
  for (const FloatPopulation& population : network.populations) plan->units.push_back({population});
  for (const FloatProjection& projection : network.projections) {
    plan->units[projection.target].incoming.push_back(
        {projection.source, projection.delay_steps, FloatSynapses(projection.weights)});
    if (projection.source == from_input) continue;
    std::size_t& longest = plan->units[projection.source].longest_delay;
    longest = std::max(longest, projection.delay_steps);
  }
  find_steady_drives(plan->units);
  plan_ = std::move(plan);
}

FloatSimulator::FloatSimulator(FloatSimulator&&) noexcept = default;
FloatSimulator::~FloatSimulator() = default;

void FloatSimulator::observe(const Samples<float>& input, std::size_t begin, std::size_t end,
                             const std::function<void(const FloatStep&)>& observer) const {
  if (input.width != plan_->input_size) {
    throw Error(fmt::format("the input has {} values per step; the network takes {}", input.width,
                            plan_->input_size),
                "pass samples of the network's input shape");
  }
  const std::vector<Unit>& units = plan_->units;
  std::vector<Buffers> buffers(units.size());
  for (std::size_t p = 0; p < units.size(); ++p) {
    buffers[p].sent = Samples<float>::zeros(1, std::min(units[p].longest_delay, input.steps) + 1,
                                            units[p].population.size);
  }
  std::vector<float> scratch;
  for (std::size_t sample = begin; sample < end; ++sample) {
    for (std::size_t p = 0; p < units.size(); ++p) buffers[p].state.restart(units[p].population);
    for (std::size_t step = 0; step < input.steps; ++step) {
      throw_if_interrupted();
      for (std::size_t p = 0; p < units.size(); ++p) {
        const Unit& unit = units[p];
        Buffers& own = buffers[p];
        if (!input.constant || !unit.steady_from || step <= *unit.steady_from) {
          gather_drive(unit, input, sample, step, buffers, own.drive, scratch);
        }
        const std::span<float> messages = own.sent.at(0, step % own.sent.steps);
        step_neurons(unit.population, own.drive, own.state, messages);
        observer({p, sample, step, own.drive, own.state.current, own.state.peak_voltage,
                  own.state.voltage, messages});
      }
    }
  }
}

FloatTrace FloatSimulator::run(const Samples<float>& input, const Recording& recording,
                               std::size_t threads) const {
  if (recording.size() != plan_->units.size()) {
    throw std::invalid_argument("a recording needs one entry per population");
  }
  FloatTrace trace;
  for (std::size_t p = 0; p < recording.size(); ++p) {
    const FloatPopulation& population = plan_->units[p].population;
    trace.push_back(blank_trace<float>(recording[p], input.count, input.steps, population.size,
                                       population.has_current()));
  }
  parallel_ranges(input.count, threads, [&](std::size_t begin, std::size_t end) {
    observe(input, begin, end, [&](const FloatStep& now) {
      const auto record = [&](Samples<float>& into, std::span<const float> values) {
        if (into.count > 0) std::ranges::copy(values, into.at(now.sample, now.step).begin());
      };
      record(trace[now.population].messages, now.messages);
      record(trace[now.population].voltages, now.voltage);
      record(trace[now.population].currents, now.current);
    });
  });
  return trace;
}

}  // namespace lifc
