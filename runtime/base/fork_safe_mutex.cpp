#include "runtime/base/fork_safe_mutex.h"

#include <pthread.h>

namespace lifc {
namespace {

/// Holders share it, and `fork` takes it alone.
pthread_rwlock_t fork_gate = PTHREAD_RWLOCK_INITIALIZER;

// The child starts afresh, since only the thread that locked may unlock, and its id has changed.
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] { pthread_rwlock_wrlock(&fork_gate); }, [] { pthread_rwlock_unlock(&fork_gate); },
    [] { pthread_rwlock_init(&fork_gate, nullptr); });

}  // namespace

void ForkSafeMutex::lock() {
  pthread_rwlock_rdlock(&fork_gate);
  mutex_.lock();
}

void ForkSafeMutex::unlock() {
  mutex_.unlock();
  pthread_rwlock_unlock(&fork_gate);
}

}  // namespace lifc
