#include "backends/spinnaker2/device/cross_build.h"

#include <fmt/format.h>

#include <map>
#include <mutex>

#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/fork_safe_mutex.h"
#include "runtime/base/text.h"

namespace lifc::spinnaker2 {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// The build takes a few seconds.
constexpr std::chrono::milliseconds build_timeout = 120s;
constexpr std::size_t largest_file = std::size_t{1} << 24;

/// Each file's bytes, by its relative path.
using Sources = std::map<fs::path, std::string>;

Sources read_sources(const fs::path& folder) {
  require_file(folder / "Makefile");
  Sources sources;
  for (const fs::path part : {"", "boards", "kernels"}) {
    std::error_code ignored;  // What cannot be listed is missed by the build, which names it.
    for (const auto& entry : fs::directory_iterator(folder / part, ignored)) {
      if (entry.is_regular_file(ignored))
        sources[part / entry.path().filename()] = read_file(entry.path(), largest_file);
    }
  }
  return sources;
}

/// Builds in a copy, where `make` meets no path of the user's.
std::string make(const Sources& sources, const std::string& board, const fs::path& origin) {
  const TemporaryDirectory copy;
  for (const char* part : {"boards", "kernels"}) fs::create_directory(copy.path() / part);
  for (const auto& [path, bytes] : sources) write_file(copy.path() / path, bytes);
  const std::string product = fmt::format("build/{}.elf", board);
  ChildProcess process({.command = {find_executable("make").value_or("make").string(), "--silent",
                                    "-C", copy.path().string(), product},
                        // The compiler's own temporary files go away with the copy.
                        .environment = {{"MAKEFLAGS", std::nullopt},
                                        {"BUILD", std::nullopt},
                                        {"CROSS", std::nullopt},
                                        {"TMPDIR", "."}}});
  if (const std::string failure = failure_of(process, build_timeout); !failure.empty()) {
    throw DeviceError(
        fmt::format("cannot build the firmware in {}: {}", quote(origin.string()), failure),
        "run 'make' there to see why, or compile the model again");
  }
  return read_file(copy.path() / product, largest_file);
}

}  // namespace

std::string build_firmware(const fs::path& folder, const std::string& board) {
  // Every network has the same firmware, so a process that runs many builds it once.
  static ForkSafeMutex mutex;
  static std::map<std::pair<std::string, Sources>, std::string> built;
  const std::pair key(board, read_sources(folder));
  std::unique_lock lock(mutex);
  if (built.contains(key)) return built.at(key);
  lock.unlock();
  std::string image = make(key.second, board, folder);
  lock.lock();
  return built.emplace(key, std::move(image)).first->second;
}

}  // namespace lifc::spinnaker2
