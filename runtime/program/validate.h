#pragma once

#include "runtime/program/program.h"

namespace lifc {

/// Throws unless the program is well formed, which makes it safe to simulate. Whether it fits a
/// chip's fields is the target's question.
void validate(const Program& program);

}  // namespace lifc
