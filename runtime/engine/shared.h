#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/engine/engine.h"
#include "runtime/engine/hoisted_input.h"
#include "runtime/engine/plan.h"
#include "runtime/engine/simulation.h"

namespace lifc {
namespace engine {

/// What one thread needs to run samples.
struct Workspace {
  Workspace(const Plan& plan, bool constant_input)
      : simulation(plan, constant_input), sinks(plan.layers.size()), overflows(plan.layers.size()) {
    if (constant_input) hoisted.emplace(plan);
  }

  Simulation simulation;
  std::optional<HoistedInput> hoisted;
  // One per population.
  std::vector<Sink> sinks;
  std::vector<std::uint64_t> overflows;
};

/// Returns where a step of a sample starts in what `trace` has room for.
inline Sink sink_of(PopulationTrace<std::int32_t>& trace, std::size_t sample, std::size_t step) {
  const auto start = [&](Samples<std::int32_t>& room) {
    return room.count > 0 ? room.at(sample, step).data() : nullptr;
  };
  return {start(trace.messages), start(trace.currents), start(trace.voltages)};
}

}  // namespace engine

/// What an engine's threads and steppers share.
struct Engine::Shared {
  /// As much of the program as `blank_trace` reads.
  const Program outline;
  const engine::Plan plan;
  std::mutex mutex;
  /// Those of finished runs. Making one takes longer than running a small sample.
  std::vector<std::unique_ptr<engine::Workspace>> idle;
};

}  // namespace lifc
