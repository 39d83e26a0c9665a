#pragma once

#include <vector>

#include "backends/target/target.h"

namespace lifc::spinnaker2 {

std::vector<Route> routes(const Program& program, const Mapping& mapping);

/// What the vendor's tutorials leave open about the route through the SDK.
std::vector<Assumption> assumptions();

}  // namespace lifc::spinnaker2
