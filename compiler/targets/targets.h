#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "backends/target/target.h"
#include "runtime/device/device.h"

// The only list of the backends.

namespace lifc {

const std::vector<const Target*>& all_targets();
const std::vector<DeviceKind>& all_devices();

/// Throws an error that lists the choices.
const Target& find_target(std::string_view name);

struct NamedDevice {
  const DeviceKind* kind = nullptr;
  std::string argument;
};

/// Finds a device such as "lava" or "serial:PORT". Throws unless it runs programs of `target`.
NamedDevice find_device(std::string_view name, std::string_view target);

}  // namespace lifc
