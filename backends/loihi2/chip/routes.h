#pragma once

#include <vector>

#include "backends/target/target.h"

namespace lifc::loihi2 {

std::vector<Route> routes(const Program& program, const Mapping& mapping);

/// A chip that floors each product of a weight and a message, where Lava's model floors their sum.
VendorRoute product_shifting();

}  // namespace lifc::loihi2
