#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <string>

namespace lifc::loihi2 {

struct LavaPython {
  std::filesystem::path interpreter;
  /// The shared libpython that belongs to it.
  std::filesystem::path library;
  /// Whether it has Intel's closed extension, which runs a network on a chip.
  bool has_chip_extension = false;
};

/// Finds the interpreter that LIFC_LAVA_PYTHON names, or else the environment in the user's data
/// folder. Throws `DeviceError` unless it answers in time and has Lava.
LavaPython find_lava_python(std::chrono::milliseconds timeout);

/// Makes that environment with conda-forge's packages, unless Lava works already. `announce` hears
/// first what will be done.
void install_lava(const std::function<void(const std::string&)>& announce);

struct PythonCall {
  std::filesystem::path script;
  std::string function;
  std::string argument;
  /// How long the script may go without printing a line "progress N".
  std::chrono::milliseconds timeout{};
  std::function<void(std::size_t)> progress;
};

/// Makes the call in a worker process. Throws `DeviceError` if it fails or stalls.
void call_in_worker(const LavaPython& python, const PythonCall& call);

}  // namespace lifc::loihi2
