#include <fmt/format.h>

#include "backends/spinnaker2/device/devices.h"
#include "backends/spinnaker2/device/driver.h"
#include "backends/spinnaker2/device/framed_connection.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::spinnaker2 {
namespace {

using namespace std::chrono_literals;

/// Twice the ten bits that a byte takes, to allow for a USB adapter's pauses.
constexpr std::chrono::microseconds byte_time = 20'000'000us / serial_baud;

std::unique_ptr<Device> open_serial(const DeviceRequest& request) {
  TablesFile tables(request);
  auto connection = std::make_unique<FramedConnection>(
      open_serial_port(request.argument),
      FramedConnection::Options{
          .name = "the board on " + quote(request.argument),
          .timeout = request.timeout.value_or(10s),
          .byte_time = byte_time,
          .help = fmt::format("check the cable and that the board runs the firmware "
                              "(docs/internals/firmware.md), or allow a longer {}",
                              option("device-timeout"))});
  return std::make_unique<Driver>(request, std::move(tables), std::move(connection));
}

DeviceStatus serial_status() {
  return {true, fmt::format("it needs a board flashed with the firmware, at {} baud; see "
                            "docs/internals/firmware.md",
                            serial_baud)};
}

}  // namespace

DeviceKind serial_device() {
  return {.name = "serial",
          .argument = "PORT",
          .target = "spinnaker2",
          .description =
              "the firmware on a Cortex-M4 board; tested through QEMU, not on a physical board",
          .status = serial_status,
          .open = open_serial};
}

}  // namespace lifc::spinnaker2
