#pragma once

#include "runtime/device/device.h"

namespace lifc::loihi2 {

/// The emitted network on Lava's fixed-point CPU models.
DeviceKind lava_device();

}  // namespace lifc::loihi2
