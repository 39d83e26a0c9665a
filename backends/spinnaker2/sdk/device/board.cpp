#include "backends/spinnaker2/sdk/device/board.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/device/child_process.h"
#include "runtime/device/script_exchange.h"

namespace lifc::spinnaker2::sdk {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Event = ChildProcess::Event;

constexpr std::chrono::milliseconds probe_timeout = 20s;
/// For one sample. Preparing a full 48-chip board is reported to take nine minutes.
constexpr std::chrono::milliseconds sample_timeout = 15min;

constexpr const char* how_to_get_sdk =
    "install py-spinnaker2 0.8 from gitlab.com/spinnaker2/py-spinnaker2, and set "
    "LIFC_SPINNAKER2_PYTHON to its Python";

/// Imports nothing of the SDK. Python would otherwise also search the working directory.
constexpr const char* probe_script =
    "import sys; del sys.path[0]; import importlib.util as u; s = u.find_spec('spinnaker2'); "
    "print('sdk found' if s and s.origin else 'sdk missing')";

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

[[noreturn]] void fail_by_timeout(std::string_view who, std::chrono::milliseconds timeout) {
  throw DeviceError(
      fmt::format("{} timed out after {:g} s without progress", who,
                  std::chrono::duration<double>(timeout).count()),
      fmt::format("check that the board is free, or raise {}", option("device-timeout")));
}

fs::path find_python(std::chrono::milliseconds timeout) {
  std::string name = variable("LIFC_SPINNAKER2_PYTHON");
  if (name.empty()) name = "python3";
  const auto python = find_executable(name);
  if (!python) {
    throw DeviceError(fmt::format("py-spinnaker2 is missing: {} cannot run", quote(name)),
                      how_to_get_sdk);
  }
  ChildProcess probe({.command = {*python, "-c", probe_script}});
  const auto deadline = Clock::now() + timeout;
  std::string line;
  for (Event event; (event = probe.next(deadline, line)) != Event::ended;) {
    if (event == Event::timed_out) fail_by_timeout(quote(python->string()), timeout);
    if (line == "sdk found") return *python;
  }
  throw DeviceError(
      fmt::format("py-spinnaker2 is missing: {} does not have it", quote(python->string())),
      how_to_get_sdk);
}

class BoardDevice : public Device {
 public:
  explicit BoardDevice(DeviceRequest request) : request_(std::move(request)) {
    if (request_.argument.empty()) {
      throw DeviceError("no board is named, and lifc never claims one by itself",
                        fmt::format("write {} spinnaker2:BOARD", option("device")));
    }
    require_file(request_.directory / "run.py");
    python_ = find_python(request_.timeout.value_or(probe_timeout));
  }

  Trace run(const Samples<std::int32_t>& input, const Recording& recording) override {
    Trace trace = blank_trace(*request_.program, input, recording);
    if (input.count == 0) return trace;
    if (std::ranges::any_of(trace, [](const auto& one) { return one.currents.count > 0; }))
      throw DeviceError("py-spinnaker2 records no currents", "use the device 'host' or 'qemu'");
    ScriptExchange exchange({{"program_id", request_.program_id}}, input, trace);
    run_script(exchange.path());
    exchange.read(trace, *request_.program, "py-spinnaker2");
    return trace;
  }

  /// The SDK loads a run's whole input beforehand.
  void stream(const LevelFile& levels, const Recording& recording, std::size_t piece_steps,
              const TraceSink& take) override {
    if (levels.steps() > limits::steps) {
      throw Error(fmt::format("py-spinnaker2 takes a run as a whole, and so at most {} steps",
                              limits::steps),
                  "use the device 'host', 'qemu' or 'c', or cut the stream");
    }
    const Trace whole = run(levels.read(0, levels.steps()), recording);
    for (std::size_t first = 0; first < levels.steps(); first += piece_steps) {
      Trace piece =
          blank_piece(*request_.program, std::min(piece_steps, levels.steps() - first), recording);
      copy_steps(whole, first, piece, 0);
      take(std::move(piece));
    }
  }

  std::vector<std::string> notes() const override { return notes_; }

 private:
  void run_script(const fs::path& exchange) {
    std::vector<std::string> command{python_, fs::absolute(request_.directory / "run.py"),
                                     "--serve=" + exchange.string(),
                                     "--board=" + request_.argument};
    if (const std::string project = variable("LIFC_SPINNAKER2_NEURON"); !project.empty()) {
      command.push_back("--custom-neuron=" + project);
    }
    ChildProcess script({.command = command, .environment = {{"PYTHONUNBUFFERED", "1"}}});
    const auto timeout = request_.timeout.value_or(sample_timeout);
    auto deadline = Clock::now() + timeout;
    constexpr std::string_view progress = "lifc progress ";
    constexpr std::string_view error = "error: ";
    constexpr std::string_view note = "note: ";
    notes_.clear();
    std::string reason;
    std::string line;
    for (Event event; (event = script.next(deadline, line)) != Event::ended;) {
      if (event == Event::timed_out) {
        fail_by_timeout("board " + quote(request_.argument), timeout);
      }
      if (line.starts_with(progress)) {
        deadline = Clock::now() + timeout;
        request_.progress(std::strtoull(line.c_str() + progress.size(), nullptr, 10));
      } else if (line.starts_with(note)) {
        notes_.push_back(printable(line.substr(note.size())));
      } else if (line.starts_with(error)) {
        reason = printable(line.substr(error.size()));
      }
    }
    const std::string failure = script.failure();
    if (failure.empty()) return;
    if (failure == "exit status 2" && !reason.empty()) {
      throw Error(reason, "the devices 'host' and 'qemu' run every compiled network");
    }
    throw DeviceError(reason.empty() ? "py-spinnaker2 failed: " + failure : reason,
                      "running run.py by hand shows all that the SDK prints");
  }

  DeviceRequest request_;
  fs::path python_;
  std::vector<std::string> notes_;
};

DeviceStatus status() {
  try {
    return {true, find_python(probe_timeout).string()};
  } catch (const DeviceError& error) {
    return {false, fmt::format("{}; {}", error.what(), error.help())};
  }
}

}  // namespace

DeviceKind board_device() {
  return {
      .name = "spinnaker2",
      .argument = "BOARD",
      .target = "spinnaker2",
      .description = "the emitted script on a board, through py-spinnaker2 (untested on hardware)",
      .status = status,
      .open = [](const DeviceRequest& request) -> std::unique_ptr<Device> {
        return std::make_unique<BoardDevice>(request);
      }};
}

}  // namespace lifc::spinnaker2::sdk
