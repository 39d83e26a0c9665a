#include "runtime/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace lifc {

std::size_t available_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return static_cast<std::size_t>(std::max(CPU_COUNT(&allowed), 1));
}

void parallel_tasks(std::size_t count, std::size_t threads,
                    const std::function<void(std::size_t, std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::mutex failing;
  std::size_t failed_task = count;
  std::exception_ptr failure;
  const auto take_tasks = [&](std::size_t thread) {
    for (std::size_t task = next++; task < count; task = next++) {
      try {
        work(task, thread);
      } catch (...) {
        next = count;  // Every lower task has been taken already.
        const std::lock_guard lock(failing);
        if (task > failed_task) return;
        failed_task = task;
        failure = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> workers;
    for (std::size_t thread = 1; thread < std::min(count, threads); ++thread) {
      try {
        workers.emplace_back(take_tasks, thread);
      } catch (const std::system_error&) {
        break;  // The system has no thread to spare.
      }
    }
    take_tasks(0);
  }
  if (failure) std::rethrow_exception(failure);
}

void parallel_ranges(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t parts = std::min(count, std::max<std::size_t>(threads, 1));
  if (parts == 1) {
    work(0, count);
    return;
  }
  parallel_tasks(parts, parts, [&](std::size_t part, std::size_t /*thread*/) {
    work(count * part / parts, count * (part + 1) / parts);
  });
}

}  // namespace lifc
