#pragma once

#include "backends/target/target.h"

namespace lifc::spinnaker2 {

const Target& target();

}  // namespace lifc::spinnaker2
