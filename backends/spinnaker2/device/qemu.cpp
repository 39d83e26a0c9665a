#include <fmt/format.h>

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

std::vector<Tool> tools() { return {arm_emulator, arm_compiler, {"make", "make"}}; }

class QemuConnection : public FramedConnection {
 public:
  QemuConnection(const std::string& program, const std::filesystem::path& firmware,
                 PseudoTerminal terminal, std::chrono::milliseconds timeout)
      : FramedConnection(
            std::move(terminal.master),
            {.name = "QEMU",
             .timeout = timeout,
             .byte_time = 2us,
             .help = fmt::format("run again, with a longer {} on a busy machine, or use {} host",
                                 option("device-timeout"), option("device"))}),
        process_({.command = emulator_command(program, firmware.string()),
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
  const std::string program = find_tools("qemu", tools()).front();
  // QEMU has read the file by the time it answers.
  const TemporaryDirectory folder;
  const auto firmware = folder.path() / "firmware.elf";
  write_file(firmware, build_firmware(request.directory / "firmware", "mps2-an386"));
  auto connection = std::make_unique<QemuConnection>(program, firmware, open_pseudo_terminal(),
                                                     request.timeout.value_or(30s));
  return std::make_unique<Driver>(request, std::move(tables), std::move(connection));
}

}  // namespace

DeviceKind qemu_device() {
  return {.name = "qemu",
          .target = "spinnaker2",
          .description = "the emitted firmware as Cortex-M4 machine code in QEMU",
          .status = [] { return status_of("qemu", tools()); },
          .open = open_qemu};
}

}  // namespace lifc::spinnaker2
