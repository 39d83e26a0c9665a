#pragma once

#include "runtime/device/device.h"

namespace lifc::loihi2 {

/// The emitted network on Lava's fixed-point CPU models.
DeviceKind lava_device();

/// The same network on a chip, through Intel's extension to Lava. It never uses the CPU's models.
DeviceKind chip_device();

}  // namespace lifc::loihi2
