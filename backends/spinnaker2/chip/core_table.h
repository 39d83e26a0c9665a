#pragma once

#include <cstddef>
#include <vector>

#include "backends/c/layers/layer.h"
#include "backends/target/target.h"

namespace lifc::spinnaker2 {

/// Returns the table of a core's layer. `incoming` holds every projection onto its population.
/// Throws if the core is overfull.
c::LayerTable core_table(const Program& program, const Core& core,
                         const std::vector<const Projection*>& incoming);

/// Returns at least the bytes of the core's table, state and buffers.
std::size_t memory_needed(const Program& program, const CoreLoad& load);

}  // namespace lifc::spinnaker2
