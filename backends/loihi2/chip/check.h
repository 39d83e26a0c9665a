#pragma once

#include "runtime/program/program.h"

namespace lifc::loihi2 {

/// Throws unless stock Lava processes compute exactly this program with every field in its declared
/// range. Lava's CPU models enforce none of the ranges, so a run there would prove nothing.
void check(const Program& program);

}  // namespace lifc::loihi2
