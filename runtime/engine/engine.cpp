#include "runtime/engine/engine.h"

#include <algorithm>
#include <mutex>
#include <set>

#include "runtime/base/interrupt.h"
#include "runtime/base/parallel.h"
#include "runtime/engine/hoisted_input.h"
#include "runtime/engine/plan.h"
#include "runtime/engine/simulation.h"

namespace lifc {
namespace {

/// Returns as much of a program as `blank_trace` reads.
Program outline_of(const Program& program) {
  Program outline{.steps = program.steps, .input = program.input};
  for (const Population& population : program.populations) {
    Population& shape = outline.populations.emplace_back();
    shape.size = population.size;
    if (population.current) shape.current = Stage{};
  }
  return outline;
}

/// Steps a restarted simulation through one sample, and records what `trace` has room for.
void run_sample(engine::Simulation& simulation, const Samples<std::int32_t>& input,
                std::size_t sample, Trace& trace) {
  for (std::size_t step = 0; step < input.steps; ++step) {
    throw_if_interrupted();
    simulation.step(input.at(sample, step));
    const auto record = [&](Samples<std::int32_t>& room, const std::int32_t* values) {
      if (room.count > 0) std::copy_n(values, room.width, room.at(sample, step).data());
    };
    for (std::size_t p = 0; p < trace.size(); ++p) {
      record(trace[p].messages, simulation.messages(p));
      record(trace[p].currents, simulation.currents(p));
      record(trace[p].voltages, simulation.voltages(p));
    }
  }
}

/// Runs samples `begin` to `end`, and returns the simulation for its overflow counts.
engine::Simulation run_samples(const engine::Plan& plan, const Samples<std::int32_t>& input,
                               std::size_t begin, std::size_t end, Trace& trace) {
  engine::Simulation simulation(plan, input.constant);
  if (!input.constant) {
    for (std::size_t sample = begin; sample < end; ++sample) {
      simulation.restart();
      run_sample(simulation, input, sample, trace);
    }
    return simulation;
  }
  engine::HoistedInput hoisted(plan, end - begin);
  for (std::size_t sample = begin; sample < end; ++sample) {
    const std::size_t slot = (sample - begin) % hoisted.batch_size();
    if (slot == 0) hoisted.compute(input, sample, std::min(hoisted.batch_size(), end - sample));
    simulation.restart(hoisted.terms(slot));
    run_sample(simulation, input, sample, trace);
  }
  return simulation;
}

}  // namespace

struct Engine::Plan {
  Program outline;
  engine::Plan network;
};

Engine::Engine(const Program& program, const EngineOptions& options)
    : plan_(new Plan{outline_of(program), {program, engine::kernels_for(options.simd_target)}}) {}

Engine::Engine(Engine&&) noexcept = default;
Engine& Engine::operator=(Engine&&) noexcept = default;
Engine::~Engine() = default;

Trace Engine::run(const Samples<std::int32_t>& input, const Recording& recording,
                  std::size_t threads) const {
  Trace trace = blank_trace(plan_->outline, input, recording);
  std::mutex counting;
  parallel_ranges(input.count, threads, [&](std::size_t begin, std::size_t end) {
    const engine::Simulation simulation = run_samples(plan_->network, input, begin, end, trace);
    const std::lock_guard lock(counting);
    for (std::size_t p = 0; p < trace.size(); ++p) trace[p].overflows += simulation.overflows(p);
  });
  return trace;
}

std::vector<std::string> Engine::kernels() const {
  std::set<std::string_view> names;
  for (const engine::Layer& layer : plan_->network.layers) {
    names.insert(layer.lanes ? "neurons" : "wide-neurons");
    if (layer.wide_drive) names.insert("wide-drive");
    for (const engine::Link& link : layer.links) names.insert(link.kernel);
  }
  return {names.begin(), names.end()};
}

}  // namespace lifc
