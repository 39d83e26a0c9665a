#include <fmt/format.h>

#include <algorithm>

#include "compiler/api/command.h"
#include "compiler/api/inputs.h"
#include "compiler/targets/targets.h"
#include "compiler/verify/assumptions.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

Result check_device(const Request& request, const std::string& name) {
  const auto kind =
      std::ranges::find(all_devices(), name.substr(0, name.find(':')), &DeviceKind::name);
  const Target& target = kind == all_devices().end() || kind->target.empty()
                             ? *all_targets().front()
                             : find_target(kind->target);
  find_device(name, target.name);
  Result result;
  Json::List found;
  for (const Assumption& assumption : target.assumptions) {
    request.progress("checking", found.size(), target.assumptions.size());
    const auto failure = refute(assumption, target, name, device_request(request));
    result.text += fmt::format("{}  {}\n", failure ? "FAILS" : "holds", assumption.text);
    if (failure) result.text += fmt::format("         {}\n", *failure);
    if (failure) result.passed = false;
    found.push_back({{"assumption", assumption.text}, {"holds", !failure}, {"failure", failure}});
  }
  result.json = {{"device", name}, {"assumptions", found}};
  return result;
}

Result install_device(const Request& request, const std::string& name) {
  const auto kind = std::ranges::find(all_devices(), name, &DeviceKind::name);
  if (kind == all_devices().end() || kind->install == nullptr) {
    std::vector<std::string> names;
    for (const DeviceKind& other : all_devices()) {
      if (other.install != nullptr) names.push_back(other.name);
    }
    throw Error(fmt::format("lifc cannot install {}", quote(name)),
                fmt::format("it installs {}; 'lifc devices' says how to get the others",
                            fmt::join(names, ", ")));
  }
  kind->install(request.announce);
  const std::string detail = kind->status().detail;
  return {fmt::format("{} is ready: {}\n", name, detail), {{"device", name}, {"detail", detail}}};
}

Result list_devices(const Request& request) {
  request.require_no_operand();
  if (const auto name = request[opt::install]) return install_device(request, *name);
  if (const auto name = request[opt::check]) return check_device(request, *name);
  Result result;
  Json::List devices;
  for (const DeviceKind& kind : all_devices()) {
    const DeviceStatus status = kind.status();
    result.text += fmt::format("{} (for {}): {}\n  {}: {}\n",
                               kind.argument.empty() ? kind.name : kind.name + ":" + kind.argument,
                               kind.target.empty() ? "any target" : kind.target, kind.description,
                               status.available ? "ready" : "not available", status.detail);
    devices.push_back({{"name", kind.name},
                       {"argument", kind.argument},
                       {"target", kind.target.empty() ? Json() : Json(kind.target)},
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
          {},
          "List the devices, which of them work here, and how to get the others.",
          {{"Installing", {opt::install}}, {"Checking", {opt::check, opt::device_timeout}}},
          list_devices};
}

}  // namespace lifc::api
