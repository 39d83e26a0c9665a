#pragma once

#include <optional>

#include "models/netx/layers.h"
#include "runtime/program/program.h"

namespace lifc::netx {

/// Returns what the chain computes, with the file's own weights. Each layer starts in the step that
/// the first input can reach it.
Program to_program(const Chain& chain, std::optional<std::size_t> steps);

/// Returns the chain that computes the same. Throws, and names what NetX lacks, if there is none.
Chain to_chain(const Program& program);

}  // namespace lifc::netx
