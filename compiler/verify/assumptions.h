#pragma once

#include <optional>
#include <string>

#include "backends/target/target.h"
#include "compiler/targets/targets.h"
#include "runtime/device/device.h"

namespace lifc {

/// Runs an assumption's trial on a device. Returns how it failed, or nothing if it holds. Throws
/// if the device cannot be opened. `request` gives the timeout.
std::optional<std::string> refute(const Assumption& assumption, const Target& target,
                                  const std::string& device, DeviceRequest request);

}  // namespace lifc
