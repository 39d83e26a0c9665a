#include "runtime/base/parallel.h"

#include <sched.h>

#include <algorithm>
#include <chrono>
#include <exception>

#include "runtime/base/interrupt_scope.h"

namespace lifc {

std::size_t available_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return 1;
  return static_cast<std::size_t>(std::max(CPU_COUNT(&allowed), 1));
}

struct Team::Job {
  std::size_t count;
  const std::function<void(std::size_t, std::size_t)>& work;
  InterruptScope* scope = InterruptScope::current();
  std::atomic<std::size_t> next = 0;
  std::mutex failing;
  std::size_t failed_task = count;
  std::exception_ptr failure;

  void take_tasks(std::size_t thread) {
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
  }
};

Team::Team(std::size_t threads) {
  helpers_.reserve(threads);
  for (std::size_t thread = 1; thread < threads; ++thread) {
    try {
      helpers_.emplace_back(&Team::help, this, thread);
    } catch (const std::exception&) {
      break;  // The system has no thread to spare.
    }
  }
}

Team::~Team() {
  const std::lock_guard lock(mutex_);
  closing_ = true;
  changed_.notify_all();
}

void Team::help(std::size_t thread) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || job_ != nullptr; });
    if (closing_) return;
    Job* job = job_;
    ++busy_helpers_;
    lock.unlock();
    {
      const InterruptScope scope(job->scope);
      job->take_tasks(thread);
    }
    lock.lock();
    job_ = nullptr;
    --busy_helpers_;
    changed_.notify_all();
  }
}

void Team::run(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work) {
  Job job{count, work};
  const auto offer = [&](Job* offered) {
    const std::lock_guard lock(mutex_);
    job_ = offered;
  };
  offer(&job);
  changed_.notify_all();
  job.take_tasks(0);
  offer(nullptr);
  // A helper's last task ends sooner than a sleeping core wakes.
  const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
  while (busy_helpers_ > 0) {
    if (std::chrono::steady_clock::now() < patience) continue;
    if (job.scope != nullptr) job.scope->poll();
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, std::chrono::milliseconds(50), [&] { return busy_helpers_ == 0; });
  }
  if (job.failure) std::rethrow_exception(job.failure);
}

void parallel_tasks(std::size_t count, std::size_t threads,
                    const std::function<void(std::size_t)>& work) {
  Team(std::min(count, threads)).run(count, [&](std::size_t task, std::size_t /*thread*/) {
    work(task);
  });
}

void parallel_ranges(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t, std::size_t)>& work) {
  const std::size_t parts = std::min(count, std::max<std::size_t>(threads, 1));
  if (parts == 1) {
    work(0, count);
    return;
  }
  Team(parts).run(parts, [&](std::size_t part, std::size_t /*thread*/) {
    work(count * part / parts, count * (part + 1) / parts);
  });
}

}  // namespace lifc
