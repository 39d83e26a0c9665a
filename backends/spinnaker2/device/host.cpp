#include <cstring>

#include "backends/spinnaker2/device/devices.h"
#include "backends/spinnaker2/device/driver.h"

namespace lifc::spinnaker2 {
namespace {

/// Calls the firmware that is linked into lifc.
class DirectConnection : public Connection {
 public:
  explicit DirectConnection(std::uint32_t memory_bytes)
      : memory_(memory_bytes / sizeof(std::uint32_t)),
        server_{.memory = memory_.data(), .memory_bytes = memory_bytes} {}

  Words exchange(Words request, std::size_t max_reply_words) override {
    // The reply has its room in advance, since no exception may pass through the C code.
    reply_.resize(max_reply_words);
    std::uint32_t* end = reply_.data();
    const auto write = [](void* context, const void* bytes, std::uint32_t size) {
      auto& cursor = *static_cast<std::uint32_t**>(context);
      std::memcpy(cursor, bytes, size);
      cursor += size / sizeof(std::uint32_t);
    };
    lifc_serve(&server_, request.data(), static_cast<std::uint32_t>(request.size()), {write, &end});
    return {reply_.data(), end};
  }

  std::string name() const override { return "the firmware in lifc"; }

 private:
  std::vector<std::uint32_t> memory_;
  LifcServer server_;
  std::vector<std::uint32_t> reply_;
};

std::unique_ptr<Device> open_host(const DeviceRequest& request) {
  TablesFile tables(request);
  auto connection = std::make_unique<DirectConnection>(tables.memory_bytes());
  return std::make_unique<Driver>(request, std::move(tables), std::move(connection));
}

}  // namespace

DeviceKind host_device() {
  return {.name = "host",
          .target = "spinnaker2",
          .description = "the emitted tables on the firmware, built for this machine",
          .status =
              [] {
                return DeviceStatus{true, "it is part of lifc"};
              },
          .open = open_host};
}

}  // namespace lifc::spinnaker2
