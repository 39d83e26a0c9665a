#include "compiler/cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace lifc::cli {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

bool allowed = false;

}  // namespace

void Progress::allow() { allowed = true; }

Progress::Progress()
    : enabled_(allowed && isatty(STDERR_FILENO) == 1), start_(std::chrono::steady_clock::now()) {}

Progress::~Progress() {
  if (!shown_.empty()) std::fputs(erase_line, stderr);
}

void Progress::show(std::string_view stage) {
  using namespace std::chrono_literals;
  if (!enabled_ || stage == shown_ || std::chrono::steady_clock::now() - start_ < 200ms) return;
  shown_ = stage;
  std::fputs((erase_line + shown_).c_str(), stderr);
}

void Progress::show(std::string_view stage, std::size_t done, std::size_t total) {
  constexpr std::size_t width = 24;
  if (!enabled_) return;
  done = std::min(done, total);
  const std::string bar(done * width / std::max<std::size_t>(total, 1), '#');
  show(fmt::format("{} [{:<{}}] {}/{}", stage, bar, width, done, total));
}

}  // namespace lifc::cli
