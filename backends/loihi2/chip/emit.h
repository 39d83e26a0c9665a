#pragma once

#include <string>
#include <vector>

#include "backends/target/target.h"

namespace lifc::loihi2 {

/// Returns `run.py`, `network.json` with the arguments of each Lava process, and the arrays in
/// `tables/`. Lava's own compiler places the processes, so the mapping is not used.
std::vector<EmittedFile> emit(const Program& program, const Mapping& mapping,
                              const std::string& id);

/// The files of the folder `scripts`; the build defines it.
std::vector<EmittedFile> scripts();

}  // namespace lifc::loihi2
