#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/device/child_process.h"
#include "runtime/device/device.h"

// The programs through which devices build and emulate code.

namespace lifc {

struct Tool {
  const char* program;
  const char* debian_package;
};

inline constexpr Tool arm_emulator{"qemu-system-arm", "qemu-system-arm"};
inline constexpr Tool arm_compiler{"arm-none-eabi-gcc", "gcc-arm-none-eabi"};

/// Returns their paths. Throws a `DeviceError` unless all are installed.
std::vector<std::string> find_tools(std::string_view device, const std::vector<Tool>& tools);

/// If all are there, the detail is the path of the first.
DeviceStatus status_of(std::string_view device, const std::vector<Tool>& tools);

/// Returns the command that runs an image on QEMU's mps2-an386, whose clock then counts
/// instructions.
std::vector<std::string> emulator_command(const std::string& emulator, const std::string& image);

/// Waits for a program's end. Returns nothing if it succeeded, otherwise its status and the most
/// telling line of its output.
std::string failure_of(ChildProcess& process, std::chrono::milliseconds wait);

}  // namespace lifc
