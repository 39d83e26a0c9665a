#pragma once

#include "backends/target/target.h"
#include "runtime/program/mapping.h"
#include "runtime/program/program.h"

namespace lifc {

/// Divides the populations among cores within the target's limits. Throws if one neuron alone
/// exceeds them.
Mapping map_to_cores(const Program& program, const Target& target);

}  // namespace lifc
