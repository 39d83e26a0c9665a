#pragma once

#include "compiler/api/command.h"
#include "compiler/verify/explain.h"
#include "compiler/verify/verify.h"

namespace lifc::api {

/// Adds where the loss comes from.
void add_explanation(Result& result, const Explanation& explanation,
                     const Verification& verification);

}  // namespace lifc::api
