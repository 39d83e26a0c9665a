#pragma once

// An adaptation is scaled to fill as much of its bounds as the voltage does.

#include <cstdint>
#include <vector>

#include "compiler/quantize/profile.h"
#include "models/network/network.h"

namespace lifc {

/// Returns the magnitude that a neuron's adaptation needs within 2^30, in the voltage's units.
double adaptation_reach(const Adaptation<float>& adaptation, const Activity& activity,
                        std::size_t neuron);

/// `scales` are the voltage's levels per unit. Throws if a factor is out of range.
Adaptation<std::int32_t> round_adaptation(const FloatPopulation& population,
                                          const Activity& activity,
                                          const std::vector<double>& scales);

}  // namespace lifc
