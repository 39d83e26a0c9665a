#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/device/level_file.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

namespace lifc {

/// Runs the code that was emitted for a program. Failures are `DeviceError`s, and no process
/// outlives the object.
class Device {
 public:
  virtual ~Device() = default;

  /// Runs the samples one after another and returns what `recording` asks for. A device counts no
  /// overflows.
  virtual Trace run(const Samples<std::int32_t>& input, const Recording& recording) = 0;

  using TraceSink = std::function<void(Trace)>;
  /// Runs one sample of a continuous program, and hands over its trace in pieces of so many steps.
  virtual void stream(const LevelFile& levels, const Recording& recording, std::size_t piece_steps,
                      const TraceSink& take) = 0;

  /// Whether a recording may ask for the messages of a population that is not the output.
  virtual bool shows(const Population& /*population*/) const { return true; }

  /// What the device has measured of its own work so far, by snake_case name.
  virtual std::map<std::string, double> measurements() const { return {}; }

  /// Where the device has said that it computes otherwise than the program.
  virtual std::vector<std::string> notes() const { return {}; }
};

struct DeviceRequest {
  /// The target's folder in a compiled directory.
  std::filesystem::path directory;
  /// Gives the sizes of what is recorded, and nothing that is computed. It outlives the device.
  const Program* program = nullptr;
  /// What the emitted tables must name as their program.
  std::string program_id;
  /// What follows the colon in a name such as "serial:PORT".
  std::string argument;
  /// How long the device may stay silent. Each device has its own default.
  std::optional<std::chrono::milliseconds> timeout;
  /// Called now and then with the samples that the current `run` has finished.
  std::function<void(std::size_t)> progress = [](std::size_t) {};
};

struct DeviceStatus {
  bool available = false;
  /// What was found, or how to get it.
  std::string detail;
};

struct DeviceKind {
  std::string name;
  /// What must follow a colon in the name, such as "PORT". Empty if nothing may.
  std::string argument;
  /// Empty if it runs the programs of any.
  std::string target;
  std::string description;
  DeviceStatus (*status)() = nullptr;
  std::unique_ptr<Device> (*open)(const DeviceRequest&) = nullptr;
  /// Sets up what it needs, after telling `announce` what that is. Null if lifc cannot.
  void (*install)(const std::function<void(const std::string&)>& announce) = nullptr;
};

}  // namespace lifc
