#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/program/mapping.h"
#include "runtime/program/program.h"

namespace lifc::spinnaker2 {

struct CoreTable {
  std::string bytes;
  std::size_t state_bytes = 0;
};

/// Returns one core's table. `incoming` holds every projection onto its population. Throws if the
/// core is overfull.
CoreTable core_table(const Program& program, const Core& core,
                     const std::vector<const Projection*>& incoming, std::uint32_t key,
                     std::size_t state_at);

}  // namespace lifc::spinnaker2
