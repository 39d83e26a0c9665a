#include "runtime/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace lifc {

std::size_t available_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return static_cast<std::size_t>(std::max(CPU_COUNT(&allowed), 1));
}

void parallel_ranges(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t parts = std::min(count, std::max<std::size_t>(threads, 1));
  if (parts == 0) return;
  std::vector<std::exception_ptr> failures(parts);
  const auto run_part = [&](std::size_t part) {
    try {
      work(count * part / parts, count * (part + 1) / parts);
    } catch (...) {
      failures[part] = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> workers;
    for (std::size_t part = 1; part < parts; ++part) {
      try {
        workers.emplace_back(run_part, part);
      } catch (const std::system_error&) {
        run_part(part);  // The system has no thread to spare.
      }
    }
    run_part(0);
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace lifc
