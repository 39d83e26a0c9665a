#pragma once

#include <cstddef>
#include <functional>

namespace lifc {

/// Returns the number of CPUs that this process may use.
std::size_t available_threads();

/// Splits [0, count) into at most `threads` ranges and calls `work(begin, end)` for each, in
/// parallel. If any call throws, rethrows the exception of the lowest range.
void parallel_ranges(std::size_t count, std::size_t threads,
                     const std::function<void(std::size_t, std::size_t)>& work);

/// Calls `work(task, thread)` for each task below `count`, with `thread` below `threads`. A thread
/// takes the next task when it is free, so a slow one delays no other. If any call throws, rethrows
/// the exception of the lowest task.
void parallel_tasks(std::size_t count, std::size_t threads,
                    const std::function<void(std::size_t, std::size_t)>& work);

}  // namespace lifc
