#include "compiler/cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace lifc::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

Progress::Progress()
    : enabled_(isatty(STDERR_FILENO) == 1), start_(std::chrono::steady_clock::now()) {}

Progress::~Progress() {
  if (!shown_.empty()) std::fputs(erase_line, stderr);
}

void Progress::show(std::string_view stage, std::size_t done, std::size_t total) {
  using namespace std::chrono_literals;
  constexpr std::size_t width = 24;
  if (!enabled_ || std::chrono::steady_clock::now() - start_ < 200ms) return;
  done = std::min(done, total);
  std::string line(stage);
  if (total > 0)
    line +=
        fmt::format(" [{:<{}}] {}/{}", std::string(done * width / total, '#'), width, done, total);
  if (line != shown_) std::fputs((erase_line + (shown_ = line)).c_str(), stderr);
}

}  // namespace lifc::cli
