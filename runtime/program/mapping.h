#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/program/program.h"

namespace lifc {

/// A core in use. It holds consecutive neurons of one population, and the synapses onto them.
struct Core {
  std::size_t chip = 0;
  /// Its index on that chip.
  std::size_t slot = 0;
  std::size_t population = 0;
  std::size_t first_neuron = 0;
  std::size_t neurons = 0;
  std::size_t synapses = 0;
  /// What it uses of the memory that the target limits.
  std::size_t memory_bytes = 0;
  /// The entries of the fullest routing table that it uses: its own, or its chip's.
  std::size_t routing_entries = 0;

  bool operator==(const Core&) const = default;
};

struct Mapping {
  /// In order of population and first neuron. Together they hold every neuron once.
  std::vector<Core> cores;
  /// Where steps follow a timer: its period, and an estimate of the most that a core needs of it.
  std::optional<double> tick_seconds;
  std::optional<double> longest_step_seconds;

  std::size_t chips() const;

  bool operator==(const Mapping&) const = default;
};

/// Throws unless the mapping covers the valid program as `Mapping` describes.
void validate(const Mapping& mapping, const Program& program);

}  // namespace lifc
