#pragma once

#include <string>
#include <vector>

#include "backends/target/target.h"

namespace lifc::spinnaker2 {

/// Returns `tables/cores.bin`, with the routes and every core's table, and the C project in
/// `firmware/` that runs it.
std::vector<EmittedFile> emit(const Program& program, const Mapping& mapping,
                              const std::string& id);

}  // namespace lifc::spinnaker2
