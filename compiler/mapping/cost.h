#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "backends/target/target.h"
#include "runtime/base/samples.h"
#include "runtime/program/mapping.h"
#include "runtime/program/program.h"

namespace lifc {

/// What a sample costs on average. The counts are simulated; time and energy are estimates.
struct Cost {
  /// How many samples were simulated.
  std::size_t samples = 0;
  /// Messages that neurons send. The host's input is counted in the events and packets only.
  double spikes = 0;
  double synaptic_events = 0;
  double neuron_updates = 0;
  double packets = 0;
  /// Links of the mesh that packets cross.
  double hops = 0;
  /// The busiest core's work in a step plus the barrier: on average, and at worst.
  double step_seconds = 0;
  double worst_step_seconds = 0;
  /// The core that took longest.
  std::size_t slowest_core = 0;
  /// Without the chip's idle power.
  double joules = 0;
};

/// Simulates as many evenly spaced samples as a quick estimate needs, and counts the chip's work.
Cost estimate_cost(const Program& program, const Mapping& mapping, const Target& target,
                   const Samples<std::int32_t>& input);

/// As `estimate_cost`, if the program stopped after 1 step, and so on. It leaves the times out.
std::vector<Cost> estimate_cost_by_steps(const Program& program, const Mapping& mapping,
                                         const Target& target, const Samples<std::int32_t>& input);

/// Returns a warning if a core would overrun the target's timer.
std::optional<std::string> overrun_warning(const Cost& cost, const Program& program,
                                           const Mapping& mapping, const Target& target);

}  // namespace lifc
