#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace lifc {

/// Returns the number of CPUs that this process may use.
std::size_t available_threads();

/// Splits [0, count) into at most `threads` ranges and calls `work(begin, end)` for each, in
/// parallel. If any call throws, rethrows the exception of the lowest range.
void parallel_ranges(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t, std::size_t)>& work);

/// Calls `work(task)` for each task below `count`, in the same way.
void parallel_tasks(std::size_t count, std::size_t threads,
                    const std::function<void(std::size_t)>& work);

/// The calling thread and its helpers. They start at once and stay between runs, because an idle
/// core can take longer to start a thread than a run lasts.
class Team {
 public:
  explicit Team(std::size_t threads);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// Calls `work(task, thread)` for each task below `count`, with `thread` below the team's size. A
  /// thread takes the next task when it is free, so a slow one delays no other. If any call throws,
  /// rethrows the exception of the lowest task.
  void run(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work);

 private:
  struct Job;
  void help(std::size_t thread);

  std::mutex mutex_;
  std::condition_variable changed_;
  /// Null unless tasks may be left.
  Job* job_ = nullptr;
  std::atomic<std::size_t> busy_helpers_ = 0;
  bool closing_ = false;
  std::vector<std::jthread> helpers_;
};

}  // namespace lifc
