#include "compiler/targets/targets.h"

#include <fmt/format.h>

#include "backends/c/device/devices.h"
#include "backends/loihi2/chip/target.h"
#include "backends/loihi2/device/devices.h"
#include "backends/spinnaker2/chip/target.h"
#include "backends/spinnaker2/device/devices.h"
#include "backends/spinnaker2/sdk/device/board.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc {

const std::vector<const Target*>& all_targets() {
  static const std::vector<const Target*> targets{&loihi2::target(), &spinnaker2::target()};
  return targets;
}

const std::vector<DeviceKind>& all_devices() {
  static const std::vector<DeviceKind> devices{
      loihi2::lava_device(),       loihi2::chip_device(),
      spinnaker2::host_device(),   spinnaker2::qemu_device(),
      spinnaker2::serial_device(), spinnaker2::sdk::board_device(),
      c::native_device(),          c::qemu_device()};
  return devices;
}

const Target& find_target(std::string_view name) {
  std::vector<std::string> names;
  for (const Target* target : all_targets()) {
    if (target->name == name) return *target;
    names.push_back(target->name);
  }
  throw Error(fmt::format("unknown target {}", quote(name)),
              fmt::format("choose one of {}", fmt::join(names, ", ")));
}

NamedDevice find_device(std::string_view name, std::string_view target) {
  const std::size_t colon = name.find(':');
  const std::string argument(colon == std::string_view::npos ? "" : name.substr(colon + 1));
  const DeviceKind* found = nullptr;
  std::vector<std::string> choices;
  for (const DeviceKind& kind : all_devices()) {
    if (kind.name == name.substr(0, colon)) found = &kind;
    if (!kind.target.empty() && kind.target != target) continue;
    choices.push_back(kind.argument.empty() ? kind.name : kind.name + ":" + kind.argument);
  }
  const std::string help =
      fmt::format("for target {} choose one of {}", quote(target), fmt::join(choices, ", "));
  if (found == nullptr || (found->argument.empty() && colon != std::string_view::npos)) {
    throw Error(fmt::format("unknown device {}", quote(name)), help);
  }
  if (!found->target.empty() && found->target != target) {
    throw Error(fmt::format("device {} runs programs compiled for {}", quote(found->name),
                            quote(found->target)),
                help);
  }
  if (!found->argument.empty() && argument.empty()) {
    throw Error(fmt::format("device {} needs a {}", quote(found->name), found->argument),
                fmt::format("write {} {}:{}", option("device"), found->name, found->argument));
  }
  return {found, argument};
}

}  // namespace lifc
