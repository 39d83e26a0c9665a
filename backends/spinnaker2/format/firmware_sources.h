#pragma once

#include <vector>

#include "backends/target/target.h"

namespace lifc::spinnaker2 {

/// The files of the folder `firmware`, named relative to it; the build defines it.
std::vector<EmittedFile> own_firmware_sources();

/// Returns those with the kernels, in a folder of that name, as one project.
std::vector<EmittedFile> firmware_sources();

}  // namespace lifc::spinnaker2
