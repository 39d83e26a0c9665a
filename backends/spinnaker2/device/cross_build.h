#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "runtime/device/child_process.h"

namespace lifc::spinnaker2 {

/// Returns the ELF file that `make` builds for a board from an emitted `firmware` folder, which is
/// only read. Throws `DeviceError` if the build fails.
std::string build_firmware(const std::filesystem::path& folder, const std::string& board);

/// Waits for a program's end. Returns nothing if it succeeded, otherwise its status and the most
/// telling line of its output.
std::string failure_of(ChildProcess& process, std::chrono::milliseconds wait);

}  // namespace lifc::spinnaker2
