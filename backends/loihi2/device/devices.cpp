#include "backends/loihi2/device/devices.h"

#include <fmt/format.h>

#include <climits>
#include <nlohmann/json.hpp>

#include "backends/loihi2/device/python.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/device/script_exchange.h"

namespace lifc::loihi2 {
namespace {

using namespace std::chrono_literals;

/// An interpreter that only has to start answers in well under a second.
constexpr std::chrono::milliseconds probe_timeout = 20s;
/// Compiling for the chip and queueing for a board report no progress. The length is an assumption.
constexpr std::chrono::milliseconds chip_timeout = 30min;

void check_tables(const DeviceRequest& request) {
  const auto path = request.directory / "network.json";
  const auto tables = nlohmann::json::parse(read_file(path, INT_MAX), nullptr, false);
  if (!tables.is_object() || !tables.contains("program_id")) {
    throw Error(fmt::format("{} is damaged", quote(path.string())), "compile the model again");
  }
  if (tables["program_id"] != request.program_id) {
    throw Error(
        fmt::format("{} comes from another compile than program.lifc", quote(path.string())),
        "compile the model again, and copy a compiled directory only as a whole");
  }
}

enum class Hardware { cpu, chip };

LavaPython find_python(Hardware hardware, std::chrono::milliseconds timeout) {
  LavaPython python = find_lava_python(timeout);
  if (hardware == Hardware::cpu || python.has_chip_extension) return python;
  throw DeviceError(
      fmt::format("Intel's Loihi extension is missing from {}", quote(python.interpreter.string())),
      fmt::format("members of the Intel Neuromorphic Research Community get it from Intel; set "
                  "LIFC_LAVA_PYTHON to a Python that has it, or use {} lava for the CPU's models",
                  option("device")));
}

class LavaDevice : public Device {
 public:
  LavaDevice(DeviceRequest request, Hardware hardware)
      : request_(std::move(request)), hardware_(hardware) {
    check_tables(request_);
    python_ = find_python(hardware, request_.timeout.value_or(probe_timeout));
  }

  Trace run(const Samples<std::int32_t>& input, const Recording& recording) override {
    const Program& program = *request_.program;
    Trace trace = blank_trace(program, input, recording);
    if (input.count == 0) return trace;
    ScriptExchange exchange({{"on_chip", hardware_ == Hardware::chip}}, input, trace);
    serve(exchange);
    exchange.read(trace, program, "Lava");
    return trace;
  }

  void stream(const LevelFile& levels, const Recording& recording, std::size_t piece_steps,
              const TraceSink& take) override {
    const Program& program = *request_.program;
    ScriptExchange exchange({{"on_chip", hardware_ == Hardware::chip}}, levels,
                            blank_piece(program, 1, recording));
    serve(exchange);
    for (std::size_t first = 0; first < levels.steps(); first += piece_steps) {
      Trace trace = blank_piece(program, std::min(piece_steps, levels.steps() - first), recording);
      exchange.read(trace, program, "Lava");
      take(std::move(trace));
    }
  }

  /// A relay's state is gone after its step, so a probe finds nothing.
  bool shows(const Population& population) const override {
    return hardware_ == Hardware::cpu || population.firing;
  }

 private:
  void serve(const ScriptExchange& exchange) const {
    const Program& program = *request_.program;
    // Lava reports nothing while it starts an operating-system process for each of its own.
    const std::chrono::milliseconds start_up =
        30s + 500ms * (program.populations.size() + program.projections.size());
    call_in_worker(
        python_, {request_.directory / "run.py", "serve", exchange.path(),
                  request_.timeout.value_or(hardware_ == Hardware::chip ? chip_timeout : start_up),
                  request_.progress});
  }

  DeviceRequest request_;
  Hardware hardware_;
  LavaPython python_;
};

DeviceStatus status(Hardware hardware) {
  try {
    return {true, find_python(hardware, probe_timeout).interpreter.string()};
  } catch (const DeviceError& error) {
    return {false, fmt::format("{}; {}", error.what(), error.help())};
  }
}

}  // namespace

DeviceKind lava_device() {
  return {.name = "lava",
          .target = "loihi2",
          .description = "the emitted network on Lava's fixed-point CPU models",
          .status = [] { return status(Hardware::cpu); },
          .open = [](const DeviceRequest& request) -> std::unique_ptr<Device> {
            return std::make_unique<LavaDevice>(request, Hardware::cpu);
          },
          .install = install_lava};
}

DeviceKind chip_device() {
  return {.name = "loihi2",
          .target = "loihi2",
          .description =
              "the emitted network on a chip, through Intel's extension (untested on hardware)",
          .status = [] { return status(Hardware::chip); },
          .open = [](const DeviceRequest& request) -> std::unique_ptr<Device> {
            return std::make_unique<LavaDevice>(request, Hardware::chip);
          }};
}

}  // namespace lifc::loihi2
