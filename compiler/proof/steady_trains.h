#pragma once

#include <cstddef>
#include <optional>

#include "compiler/proof/neuron_bounds.h"

namespace lifc::proof {

/// Lists the trains of a firing neuron to which projections bring the same value in every step,
/// some value within `arriving`. Returns nothing if it overflows, or has too many trains.
/// Trains that would take much memory are left out of the result.
std::optional<NeuronBounds> tabulate_trains(const Population& population, const Incoming& incoming,
                                            std::size_t neuron, Range arriving, std::size_t steps);

}  // namespace lifc::proof
