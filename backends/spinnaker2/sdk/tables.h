#pragma once

#include <string>
#include <vector>

#include "backends/target/target.h"

namespace lifc::spinnaker2::sdk {

/// Returns run.py, the custom neuron model and their tables, for any checked program. What the SDK
/// cannot run, the script refuses.
std::vector<EmittedFile> emit(const Program& program, double tick_seconds, const std::string& id);

/// The files of backends/spinnaker2/scripts, embedded by the build.
std::vector<EmittedFile> scripts();

}  // namespace lifc::spinnaker2::sdk
