#pragma once

#include <string>
#include <vector>

#include "backends/target/target.h"

namespace lifc::spinnaker2 {

/// Returns `tables/cores.bin`, with the routes and every core's table, and the C project in
/// `firmware/` that runs it.
std::vector<EmittedFile> emit(const Program& program, const Mapping& mapping,
                              const std::string& id);

/// Returns the memory that the firmware needs for all tables and state.
std::size_t machine_bytes(const Program& program, const Mapping& mapping);

bool is_outdated(const std::filesystem::path& folder);

}  // namespace lifc::spinnaker2
