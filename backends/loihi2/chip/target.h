#pragma once

#include "backends/target/target.h"

namespace lifc::loihi2 {

const Target& target();

}  // namespace lifc::loihi2
