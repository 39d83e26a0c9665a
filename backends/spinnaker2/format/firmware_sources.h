#pragma once

#include <vector>

#include "backends/target/target.h"

namespace lifc::spinnaker2 {

/// The files of the folder `firmware`, named relative to it; the build defines it.
std::vector<EmittedFile> firmware_sources();

}  // namespace lifc::spinnaker2
