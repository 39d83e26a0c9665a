#pragma once

// The firmware's table format, for C++.

#include "backends/c/layers/bytes.h"
#include "backends/spinnaker2/firmware/tables.h"

namespace lifc::spinnaker2 {

using c::append;
using c::append_all;
using c::word;

/// Relative to the target's folder.
inline constexpr const char* tables_path = "tables/cores.bin";

}  // namespace lifc::spinnaker2
