#pragma once

#include <optional>
#include <string>

#include "compiler/api/command.h"
#include "compiler/pipeline/compile.h"
#include "models/nir/model.h"

// Whether a compiled program is worth having.

namespace lifc::api {

/// Returns what to check when a network does not answer its input. `dt` is its time step.
std::string likely_causes(std::optional<double> dt);

/// Describes the self-check, with a warning for a clear loss. Throws a `CheckError` for a program
/// that is silent or ruined, unless loss is allowed.
Result act_on_self_check(const Request& request, const Model& model, const Target& target,
                         const Compilation& compilation);

}  // namespace lifc::api
