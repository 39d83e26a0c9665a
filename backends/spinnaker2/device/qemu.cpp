#include <fmt/format.h>

#include <array>

#include "backends/spinnaker2/device/cross_build.h"
#include "backends/spinnaker2/device/devices.h"
#include "backends/spinnaker2/device/driver.h"
#include "backends/spinnaker2/device/framed_connection.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/option.h"

namespace lifc::spinnaker2 {
namespace {

using namespace std::chrono_literals;

constexpr const char* emulator = "qemu-system-arm";
constexpr const char* board = "mps2-an386";

struct Tool {
  const char* program;
  const char* debian_package;
};

constexpr std::array tools{Tool{emulator, "qemu-system-arm"},
                           Tool{"arm-none-eabi-gcc", "gcc-arm-none-eabi"}, Tool{"make", "make"}};

/// Returns QEMU's path. Throws unless every tool is installed.
std::filesystem::path find_emulator() {
  std::vector<std::string_view> programs;
  std::vector<std::string_view> packages;
  for (const Tool& tool : tools) {
    if (find_executable(tool.program)) continue;
    programs.emplace_back(tool.program);
    packages.emplace_back(tool.debian_package);
  }
  if (const auto path = find_executable(emulator); path && programs.empty()) return *path;
  throw DeviceError(
      fmt::format("device 'qemu' is missing {} on PATH", fmt::join(programs, ", ")),
      fmt::format("on Debian, run 'sudo apt-get install {}'", fmt::join(packages, " ")));
}

class QemuConnection : public FramedConnection {
 public:
  QemuConnection(const std::filesystem::path& program, const std::filesystem::path& firmware,
                 PseudoTerminal terminal, std::chrono::milliseconds timeout)
      : FramedConnection(
            std::move(terminal.master),
            {.name = "QEMU",
             .timeout = timeout,
             .byte_time = 2us,
             .help = fmt::format("run again, with a longer {} on a busy machine, or use {} host",
                                 option("device-timeout"), option("device"))}),
        // With -icount the emulated clock counts instructions, which is how the firmware does.
        process_({.command = {program.string(), "-machine", board, "-nodefaults", "-no-user-config",
                              "-display", "none", "-icount", "shift=0", "-semihosting-config",
                              "enable=on,target=native", "-kernel", firmware.string()},
                  .shared_descriptor = terminal.slave.number()}) {}

  /// QEMU heeds no polite signal while the firmware waits for the host, but ends when the line
  /// does.
  ~QemuConnection() override { hang_up(); }

 private:
  std::string last_words() override {
    const std::string failure = failure_of(process_, 2s);
    return failure.empty() ? "ended early" : "ended early: " + failure;
  }

  ChildProcess process_;
};

std::unique_ptr<Device> open_qemu(const DeviceRequest& request) {
  TablesFile tables(request);
  const std::filesystem::path program = find_emulator();
  // QEMU has read the file by the time it answers.
  const TemporaryDirectory folder;
  const auto firmware = folder.path() / "firmware.elf";
  write_file(firmware, build_firmware(request.directory / "firmware", board));
  auto connection = std::make_unique<QemuConnection>(program, firmware, open_pseudo_terminal(),
                                                     request.timeout.value_or(30s));
  return std::make_unique<Driver>(request, std::move(tables), std::move(connection));
}

DeviceStatus qemu_status() {
  try {
    return {true, find_emulator().string()};
  } catch (const DeviceError& error) {
    return {false, fmt::format("{}; {}", error.what(), error.help())};
  }
}

}  // namespace

DeviceKind qemu_device() {
  return {.name = "qemu",
          .target = "spinnaker2",
          .description = "the emitted firmware as Cortex-M4 machine code in QEMU",
          .status = qemu_status,
          .open = open_qemu};
}

}  // namespace lifc::spinnaker2
