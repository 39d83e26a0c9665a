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
  /// Those that the host computes in the chip's place, as if the input were sent in every step.
  double host_synaptic_events = 0;
  double neuron_updates = 0;
  /// One for each core that a message reaches.
  double packets = 0;
  /// Links of the mesh that packets cross.
  double hops = 0;
  /// The busiest core's work in a step plus the barrier: on average, and at worst.
  double step_seconds = 0;
  double worst_step_seconds = 0;
  /// Each core's longest step. Only `estimate_cost` gives these.
  std::vector<double> worst_by_core;
  /// Without the chip's idle power.
  double joules = 0;
};

/// Keeps the samples that an estimate uses, of data that comes in batches.
class CostSamples {
 public:
  CostSamples(const Program& program, std::size_t steps, std::size_t total);

  /// `first` is the index of the batch's first sample.
  void add(const Samples<std::int32_t>& levels, std::size_t first);
  const Samples<std::int32_t>& kept() const { return kept_; }

 private:
  std::size_t total_;
  std::size_t wanted_;
  Samples<std::int32_t> kept_;
};

/// Returns the seconds of each core's step if every neuron and input is active.
std::vector<double> busiest_steps(const Program& program, const Mapping& mapping,
                                  const Target& target);

/// Simulates as many evenly spaced samples as a quick estimate needs, and counts the chip's work.
Cost estimate_cost(const Program& program, const Mapping& mapping, const Target& target,
                   const Samples<std::int32_t>& input);

/// As `estimate_cost`, if the program stopped after 1 step, and so on. It leaves the times out.
std::vector<Cost> estimate_cost_by_steps(const Program& program, const Mapping& mapping,
                                         const Target& target, const Samples<std::int32_t>& input);

/// Returns a warning if a core would overrun the mapping's tick.
std::optional<std::string> overrun_warning(const Cost& cost, const Program& program,
                                           const Mapping& mapping);

}  // namespace lifc
