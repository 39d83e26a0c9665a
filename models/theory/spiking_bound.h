#pragma once

#include <cstddef>

#include "models/theory/exact.h"

namespace lifc::theory {

/// Returns the most regions that a network can have with `width` neurons in its first layer, each
/// driven by the constant input alone (Theorem 4.3 of "Time to Spike?"). Depth adds none.
Integer spiking_bound(std::size_t inputs, std::size_t width, std::size_t steps);

}  // namespace lifc::theory
