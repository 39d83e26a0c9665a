#pragma once

#include "backends/target/target.h"
#include "runtime/schema/program_file.h"

namespace lifc {

/// Restates an integer program in a target's formats, so that it computes the same. Its projections
/// have no shift. What the target cannot hold is left for its check to refuse.
void restate_integers(ProgramFile& file, const Target& target);

}  // namespace lifc
