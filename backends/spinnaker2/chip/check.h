#pragma once

#include "runtime/program/program.h"

namespace lifc::spinnaker2 {

/// Throws unless the firmware computes exactly this valid program.
void check(const Program& program);

}  // namespace lifc::spinnaker2
