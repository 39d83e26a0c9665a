#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/option.h"
#include "runtime/engine/shared.h"

namespace lifc {
namespace {

void check_input(std::span<const std::int32_t> input, const engine::Source& source) {
  std::int32_t least = 0;
  std::int32_t most = 0;
  for (const std::int32_t value : input) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
  const auto [min, max] = source.range;
  if (least < min || most > max) {
    throw Error(fmt::format("the input holds {}; the program takes {} to {}",
                            least < min ? least : most, min, max),
                "quantize the input to the program's levels");
  }
}

}  // namespace

Continuation<std::int32_t> Engine::start(const Recording& recording) const {
  auto simulation = std::make_shared<engine::Simulation>(shared_->plan, false);
  simulation->restart();
  return [shared = shared_, simulation, recording](const Samples<std::int32_t>& input) {
    Trace trace = blank_trace(shared->outline, input, recording);
    for (std::size_t p = 0; p < trace.size(); ++p) trace[p].overflows -= simulation->overflows(p);
    std::vector<engine::Sink> sinks(trace.size());
    for (std::size_t first = 0; first < input.steps; first += shared->plan.block_steps) {
      throw_if_interrupted();
      const std::size_t steps = std::min(shared->plan.block_steps, input.steps - first);
      for (std::size_t k = 0; k < steps; ++k)
        simulation->receive(simulation->steps_taken() + k, input.at(0, first + k).data());
      for (std::size_t p = 0; p < trace.size(); ++p) sinks[p] = engine::sink_of(trace[p], 0, first);
      simulation->advance(steps, sinks);
    }
    for (std::size_t p = 0; p < trace.size(); ++p) trace[p].overflows += simulation->overflows(p);
    return trace;
  };
}

struct Stepper::State {
  std::shared_ptr<const Engine::Shared> shared;
  engine::Simulation simulation;
  /// One step of one sample.
  Trace latest;
  std::vector<engine::Sink> sinks;
};

Stepper::Stepper(const Engine& engine, const Recording& recording)
    : state_(new State{engine.shared_, {engine.shared_->plan, false}}) {
  Program outline = state_->shared->outline;
  outline.steps = 1;
  state_->latest =
      blank_trace(outline, Samples<std::int32_t>::zeros(1, 1, outline.input_size()), recording);
  for (auto& population : state_->latest)
    state_->sinks.push_back(engine::sink_of(population, 0, 0));
  state_->simulation.restart();
}

Stepper::Stepper(Stepper&&) noexcept = default;
Stepper& Stepper::operator=(Stepper&&) noexcept = default;
Stepper::~Stepper() = default;

void Stepper::reset() {
  state_->simulation.restart();
  for (auto& population : state_->latest) {
    for (auto* room : {&population.messages, &population.currents, &population.voltages}) {
      std::ranges::fill(room->values, 0);
    }
  }
}

void Stepper::step(std::span<const std::int32_t> input) {
  const engine::Plan& plan = state_->shared->plan;
  if (input.size() != plan.input_size) {
    throw Error(
        fmt::format("the input has {} values; the program takes {}", input.size(), plan.input_size),
        "pass one step of one sample");
  }
  for (std::size_t k = 0, first = 0; k < plan.inputs.size(); first += plan.inputs[k++].size)
    check_input(input.subspan(first, plan.inputs[k].size), plan.inputs[k]);
  if (steps_taken() >= plan.step_limit) {
    throw Error(
        fmt::format("a delay of {} steps ends now, but the program was compiled for {} steps",
                    plan.step_limit, state_->shared->outline.most_steps()),
        fmt::format("reset the stepper, or compile with {}", option("continuous")));
  }
  state_->simulation.receive(steps_taken(), input.data());
  state_->simulation.advance(1, state_->sinks);
}

std::size_t Stepper::steps_taken() const { return state_->simulation.steps_taken(); }

std::span<const std::int32_t> Stepper::messages(std::size_t population) const {
  return state_->latest.at(population).messages.values;
}

std::span<const std::int32_t> Stepper::currents(std::size_t population) const {
  return state_->latest.at(population).currents.values;
}

std::span<const std::int32_t> Stepper::voltages(std::size_t population) const {
  return state_->latest.at(population).voltages.values;
}

std::uint64_t Stepper::overflows(std::size_t population) const {
  return state_->simulation.overflows(population);
}

}  // namespace lifc
