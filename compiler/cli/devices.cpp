#include <fmt/format.h>

#include "compiler/cli/command.h"
#include "compiler/pipeline/targets.h"

namespace lifc::cli {
namespace {

Result list_devices(const Arguments& arguments) {
  arguments.require_no_operand();
  Result result;
  Json::List devices;
  for (const DeviceKind& kind : all_devices()) {
    const DeviceStatus status = kind.status();
    result.text += fmt::format("{} (for {}): {}\n  {}: {}\n",
                               kind.argument.empty() ? kind.name : kind.name + ":" + kind.argument,
                               kind.target, kind.description,
                               status.available ? "ready" : "not available", status.detail);
    devices.push_back({{"name", kind.name},
                       {"argument", kind.argument},
                       {"target", kind.target},
                       {"description", kind.description},
                       {"available", status.available},
                       {"detail", status.detail}});
  }
  result.json.set("devices", devices);
  return result;
}

}  // namespace

Command devices_command() {
  return {"devices",
          "",
          "List the devices, which of them work here, and how to get the others.",
          {},
          list_devices};
}

}  // namespace lifc::cli
