#pragma once

#include "compiler/cli/command.h"
#include "compiler/verify/explain.h"
#include "compiler/verify/verify.h"

namespace lifc::cli {

/// Adds what `verify --explain` prints.
void add_explanation(Result& result, const Explanation& explanation,
                     const Verification& verification);

}  // namespace lifc::cli
