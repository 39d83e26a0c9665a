#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "backends/target/links.h"
#include "backends/target/target.h"
#include "runtime/program/mapping.h"
#include "runtime/program/program.h"

namespace lifc {

struct MappingOptions {
  std::optional<std::size_t> max_chips;
  /// Lowers the target's own limit, which shortens each core's work in a step.
  std::optional<std::size_t> neurons_per_core;
  /// Replaces the default of a target whose steps follow a timer.
  std::optional<double> tick_seconds;
};

/// Partitions the populations onto cores within the target's limits, and places the cores. Throws,
/// naming the resource, the need and the limit, if the program does not fit.
/// `max_neurons` may lower the neurons per core of each population.
Mapping map_to_cores(const Program& program, const Target& target,
                     const MappingOptions& options = {}, std::vector<std::size_t> max_neurons = {});

/// Throws if populations of these sizes need too many chips, whatever their synapses are.
void check_neurons_fit(const std::vector<std::size_t>& sizes, const Target& target,
                       const MappingOptions& options);

/// Throws if a stored mapping names a core that the target does not have.
void check_slots(const Mapping& mapping, const Target& target);

/// Appends the cores of one population, with at most `max_neurons` each. Their places are not set,
/// and their routing entries count their sources.
void partition(const Program& program, std::size_t population, const Target& target,
               std::size_t max_neurons, std::vector<Core>& cores);

/// Fills chips in the order of the cores, and puts each near those that it exchanges spikes with.
void place(Mapping& mapping, const Links& links, const CoreLimits& limits);

/// Returns how many links of the mesh lie between two cores. Chips are assumed to stand in a row.
std::size_t hops(const Core& a, const Core& b, const CoreLimits& limits);

}  // namespace lifc
