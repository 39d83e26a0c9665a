#include "runtime/base/interrupt_scope.h"

#include <ctime>
#include <utility>

namespace lifc {
namespace {

constexpr std::chrono::milliseconds poll_interval{50};

thread_local InterruptScope* innermost = nullptr;

/// Costs a few nanoseconds, so the engine can ask for every sample.
std::chrono::nanoseconds coarse_time() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> should_stop)
    : outer_(std::exchange(innermost, this)), should_stop_(std::move(should_stop)) {}

InterruptScope::InterruptScope(const InterruptScope* leader)
    : outer_(std::exchange(innermost, this)) {
  if (leader != nullptr) flag_ = leader->flag_;
}

InterruptScope::~InterruptScope() { innermost = outer_; }

InterruptScope* InterruptScope::current() { return innermost; }

bool InterruptScope::poll() {
  if (should_stop_ && !stopped_ && coarse_time() >= next_poll_) {
    try {
      stopped_ = should_stop_();
    } catch (...) {
      stopped_ = true;  // A team polls where it cannot unwind.
    }
    next_poll_ = coarse_time() + poll_interval;
  }
  return flag_->load(std::memory_order_relaxed);
}

}  // namespace lifc
