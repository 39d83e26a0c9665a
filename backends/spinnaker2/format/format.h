#pragma once

// The firmware's table format, for C++.

#include <bit>

extern "C" {
#include "backends/spinnaker2/firmware/tables.h"
}

namespace lifc::spinnaker2 {

static_assert(std::endian::native == std::endian::little,
              "tables are copied as they lie in memory");

/// Relative to the target's folder.
inline constexpr const char* tables_path = "tables/cores.bin";

}  // namespace lifc::spinnaker2
