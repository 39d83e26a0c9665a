#include "runtime/base/interrupt.h"

#include <atomic>

#include "runtime/base/interrupt_scope.h"

namespace lifc {
namespace {

std::atomic<bool> requested{false};

}  // namespace

void request_interrupt() noexcept { requested.store(true, std::memory_order_relaxed); }

void throw_if_interrupted() {
  InterruptScope* scope = InterruptScope::current();
  if (requested.load(std::memory_order_relaxed) || (scope != nullptr && scope->poll()))
    throw Interrupted();
}

}  // namespace lifc
