#pragma once

#include <cstddef>

#include "backends/spinnaker2/format/format.h"
#include "runtime/program/program.h"

// A checked population, in the terms of the firmware's neuron.

namespace lifc::spinnaker2 {

LifcNeuronModel neuron_model(const Population& population);

bool has_extras(const Population& population);

/// Returns the end of the table of a core with these neurons. It is empty without extras.
std::string extras_table(const Population& population, std::size_t first, std::size_t neurons);

LifcNeuronParameters neuron_parameters(const Population& population, std::size_t neuron);

}  // namespace lifc::spinnaker2
