#pragma once

#include <mutex>

namespace lifc {

/// A mutex that no forked child inherits locked, because `fork` waits until all of them are free.
/// So its holder must not fork, and must not poll for interrupts: the check may need a lock that
/// the forking thread holds, such as Python's.
class ForkSafeMutex {
 public:
  void lock();
  void unlock();

 private:
  std::mutex mutex_;
};

}  // namespace lifc
