#pragma once

#include "runtime/device/device.h"

namespace lifc::spinnaker2::sdk {

/// "spinnaker2:BOARD": the emitted run.py on a named board, through py-spinnaker2.
DeviceKind board_device();

}  // namespace lifc::spinnaker2::sdk
