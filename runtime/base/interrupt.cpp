#include "runtime/base/interrupt.h"

#include <atomic>

namespace lifc {
namespace {

std::atomic<bool> requested{false};

}  // namespace

void request_interrupt() noexcept { requested.store(true, std::memory_order_relaxed); }

void clear_interrupt() noexcept { requested.store(false, std::memory_order_relaxed); }

void throw_if_interrupted() {
  if (requested.load(std::memory_order_relaxed)) throw Interrupted();
}

}  // namespace lifc
