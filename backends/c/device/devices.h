#pragma once

#include <optional>

#include "backends/c/export/project.h"
#include "runtime/device/device.h"

// These run the exported code of a program for any target.

namespace lifc::c {

DeviceKind native_device();
DeviceKind qemu_device();

/// Builds the code for a Cortex-M4 and runs it, if QEMU and the compiler are there and it fits.
std::optional<Figures> measure(const Plan& plan, const Samples<std::int32_t>& levels);

}  // namespace lifc::c
