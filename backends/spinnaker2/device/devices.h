#pragma once

#include "runtime/device/device.h"

namespace lifc::spinnaker2 {

DeviceKind host_device();
DeviceKind qemu_device();
DeviceKind serial_device();

}  // namespace lifc::spinnaker2
