#pragma once

#include <chrono>
#include <filesystem>
#include <string>

#include "runtime/device/tools.h"

namespace lifc::spinnaker2 {

/// Returns the ELF file that `make` builds for a board from an emitted `firmware` folder, which is
/// only read. Throws `DeviceError` if the build fails.
std::string build_firmware(const std::filesystem::path& folder, const std::string& board);

}  // namespace lifc::spinnaker2
