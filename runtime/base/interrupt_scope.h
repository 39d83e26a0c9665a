#pragma once

#include <atomic>
#include <chrono>
#include <functional>

namespace lifc {

/// While it lives, the work of its thread, and of that thread's helpers, can be interrupted apart
/// from the rest of the process.
class InterruptScope {
 public:
  /// Only this thread calls `should_stop`, about 20 times a second, until it returns true or
  /// throws.
  explicit InterruptScope(std::function<bool()> should_stop);
  /// Makes a helper stop with the thread whose scope is `leader`, which may be null.
  explicit InterruptScope(const InterruptScope* leader);
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

  /// Returns this thread's innermost scope, or null.
  static InterruptScope* current();

  bool poll();

 private:
  InterruptScope* outer_;
  std::function<bool()> should_stop_;
  std::chrono::nanoseconds next_poll_{};
  std::atomic<bool> stopped_ = false;
  const std::atomic<bool>* flag_ = &stopped_;
};

}  // namespace lifc
