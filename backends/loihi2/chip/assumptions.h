#pragma once

#include <vector>

#include "backends/target/target.h"

namespace lifc::loihi2 {

/// What only Lava's CPU models show.
std::vector<Assumption> assumptions();

}  // namespace lifc::loihi2
