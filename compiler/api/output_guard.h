#pragma once

#include "compiler/api/command.h"
#include "compiler/api/request.h"

namespace lifc::api {

/// Throws if an output of the command would replace one of its inputs, a part of a compiled
/// directory, or a file of another kind.
void guard_outputs(const std::vector<Option>& options, const Request& request);

}  // namespace lifc::api
