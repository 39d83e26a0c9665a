#pragma once

#include "compiler/cli/arguments.h"
#include "compiler/cli/command.h"

namespace lifc::cli {

/// Throws if an output of the command would replace one of its inputs, a part of a compiled
/// directory, or a file of another kind. Every way to a command goes through this.
void guard_outputs(const Command& command, const Arguments& arguments);

}  // namespace lifc::cli
