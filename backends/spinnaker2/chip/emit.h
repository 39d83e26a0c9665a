#pragma once

#include <string>
#include <vector>

#include "backends/target/target.h"

namespace lifc::spinnaker2 {

/// Returns `tables/cores.bin`, with the routes and every core's table, and the C project in
/// `firmware/` that runs it.
std::vector<EmittedFile> emit(const Program& program, const Mapping& mapping,
                              const std::string& id);

/// The files of the folder `firmware`, named relative to it; the build defines it.
std::vector<EmittedFile> firmware_sources();

}  // namespace lifc::spinnaker2
