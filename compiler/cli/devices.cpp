#include <fmt/format.h>

#include <algorithm>

#include "compiler/cli/command.h"
#include "compiler/cli/inputs.h"
#include "compiler/cli/progress.h"
#include "compiler/pipeline/targets.h"
#include "compiler/verify/assumptions.h"

namespace lifc::cli {
namespace {

Result check_device(const Arguments& arguments, const std::string& name) {
  const auto kind =
      std::ranges::find(all_devices(), name.substr(0, name.find(':')), &DeviceKind::name);
  const Target& target =
      kind == all_devices().end() ? *all_targets().front() : find_target(kind->target);
  const NamedDevice device = find_device(name, target.name);
  Result result;
  Progress progress;
  Json::List found;
  for (const Assumption& assumption : target.assumptions) {
    progress.show("checking", found.size(), target.assumptions.size());
    const auto failure = refute(assumption, target, device, device_request(arguments));
    result.text += fmt::format("{}  {}\n", failure ? "FAILS" : "holds", assumption.text);
    if (failure) result.text += fmt::format("         {}\n", *failure);
    if (failure) result.exit_status = 1;
    found.push_back({{"assumption", assumption.text}, {"holds", !failure}, {"failure", failure}});
  }
  result.json = {{"device", name}, {"assumptions", found}};
  return result;
}

Result list_devices(const Arguments& arguments) {
  arguments.require_no_operand();
  if (const auto name = arguments.text("check")) return check_device(arguments, *name);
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
  return {
      "devices",
      "[--check NAME]",
      "List the devices, which of them work here, and how to get the others.",
      {{"Checking",
        {{"check", "NAME", "run small programs there that test what lifc assumes of the hardware"},
         device_timeout_option()}}},
      list_devices};
}

}  // namespace lifc::cli
