#pragma once

#include <cstddef>

#include "backends/spinnaker2/format/format.h"
#include "runtime/program/program.h"

// A checked population, in the terms of the firmware's neuron.

namespace lifc::spinnaker2 {

LifcNeuronModel neuron_model(const Population& population);

LifcNeuronParameters neuron_parameters(const Population& population, std::size_t neuron);

}  // namespace lifc::spinnaker2
