#include <fmt/format.h>

#include "compiler/cli/inputs.h"
#include "runtime/base/error.h"

namespace lifc::cli {

Option device_timeout_option() {
  return {"device-timeout", "SECONDS", "how long the device may go without progress"};
}

DeviceRequest device_request(const Arguments& arguments) {
  DeviceRequest request;
  if (const auto seconds = arguments.number("device-timeout")) {
    if (*seconds < 0.001 || *seconds > 1e6) {
      throw Error(fmt::format("--device-timeout cannot be {}", *seconds),
                  "give a positive number of seconds");
    }
    request.timeout = std::chrono::milliseconds(static_cast<std::int64_t>(*seconds * 1000));
  }
  return request;
}

}  // namespace lifc::cli
