#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/engine/engine.h"
#include "runtime/engine/hoisted_input.h"
#include "runtime/engine/plan.h"
#include "runtime/engine/simulation.h"

namespace lifc::engine {

/// What one thread needs to run samples.
class Workspace {
 public:
  /// `plan` must outlive this.
  Workspace(const Plan& plan, std::size_t steps, bool constant_input);

  /// Runs `count` samples from `first` on, and records them in `trace` from sample `slot` on.
  void run(std::size_t first, std::size_t count, const LevelReader& read, Trace& trace,
           std::size_t slot);

  /// Returns population p's overflows in the latest run.
  std::uint64_t overflows(std::size_t p) const { return overflows_[p]; }
  bool suits(std::size_t steps, bool constant_input) const {
    return steps == steps_ && constant_input == constant_input_;
  }
  const Simulation& simulation() const { return simulation_; }

 private:
  /// Calls `take(row, levels)` for `count` rows of the input, counted from `first`.
  template <class Take>
  void read_rows(std::size_t first, std::size_t count, const LevelReader& read, Take take);

  const Plan& plan_;
  std::size_t steps_;
  bool constant_input_;
  Simulation simulation_;
  std::optional<HoistedInput> hoisted_;
  /// Room for some rows of the input.
  Lanes<std::int32_t> levels_;
  // One per population.
  std::vector<Sink> sinks_;
  std::vector<std::uint64_t> overflows_;
};

/// Returns where a step of a sample starts in what `trace` has room for.
inline Sink sink_of(PopulationTrace<std::int32_t>& trace, std::size_t sample, std::size_t step) {
  const auto start = [&](Samples<std::int32_t>& room) {
    return room.count > 0 ? room.at(sample, step).data() : nullptr;
  };
  return {start(trace.messages), start(trace.currents), start(trace.voltages)};
}

}  // namespace lifc::engine
