#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace lifc::cli {

/// One line on standard error that shows long work. It appears only on a terminal, only once the
/// work has taken a noticeable time, and is erased at the end.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// A `total` of 0 shows no bar.
  void show(std::string_view stage, std::size_t done, std::size_t total);

 private:
  bool enabled_;
  std::chrono::steady_clock::time_point start_;
  std::string shown_;
};

}  // namespace lifc::cli
