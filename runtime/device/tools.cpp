#include "runtime/device/tools.h"

#include <fmt/format.h>

#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {

std::vector<std::string> find_tools(std::string_view device, const std::vector<Tool>& tools) {
  std::vector<std::string> paths;
  std::vector<std::string_view> programs;
  std::vector<std::string_view> packages;
  for (const Tool& tool : tools) {
    if (const auto path = find_executable(tool.program)) {
      paths.push_back(std::filesystem::absolute(*path).string());
      continue;
    }
    programs.emplace_back(tool.program);
    packages.emplace_back(tool.debian_package);
  }
  if (programs.empty()) return paths;
  throw DeviceError(
      fmt::format("device '{}' is missing {} on PATH", device, fmt::join(programs, ", ")),
      fmt::format("on Debian, run 'sudo apt-get install {}'", fmt::join(packages, " ")));
}

DeviceStatus status_of(std::string_view device, const std::vector<Tool>& tools) try {
  return {true, find_tools(device, tools).front()};
} catch (const DeviceError& error) {
  return {false, fmt::format("{}; {}", error.what(), error.help())};
}

std::vector<std::string> emulator_command(const std::string& emulator, const std::string& image) {
  return {emulator,
          "-machine",
          "mps2-an386",
          "-nodefaults",
          "-no-user-config",
          "-display",
          "none",
          "-icount",
          "shift=0",
          "-semihosting-config",
          "enable=on,target=native",
          "-kernel",
          image};
}

std::string failure_of(ChildProcess& process, std::chrono::milliseconds wait) {
  const auto deadline = std::chrono::steady_clock::now() + wait;
  std::string telling;
  std::string line;
  while (process.next(deadline, line) == ChildProcess::Event::line) {
    // The first error is the cause. What make and the compiler's driver add only repeats it.
    const bool echo = line.starts_with("make") || line.starts_with("collect2");
    if (line.empty() || line.find("warning") != std::string::npos) continue;
    if (telling.empty() || (!echo && telling.find("error") == std::string::npos)) telling = line;
  }
  const std::string failure = process.failure();
  return failure.empty() || telling.empty() ? failure
                                            : fmt::format("{} ({})", failure, printable(telling));
}

}  // namespace lifc
