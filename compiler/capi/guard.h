#pragma once

#include <functional>

#include "compiler/capi/include/lifc/lifc.h"

// The border that no exception crosses.

namespace lifc::capi {

/// Keeps the message of the exception that is being handled, and returns its status.
lifc_status record_exception() noexcept;

lifc_status record_failure(lifc_status status, const char* message, const char* help) noexcept;

/// Runs `work`, which the thread's interrupt check may stop.
void run_interruptibly(const std::function<void()>& work);

template <class Work>
lifc_status guarded(Work work) noexcept {
  try {
    work();
    return LIFC_OK;
  } catch (...) {
    return record_exception();
  }
}

template <class Work>
lifc_status guarded_long(Work work) noexcept {
  return guarded([&] { run_interruptibly(std::ref(work)); });
}

[[noreturn]] void fail_on_null(const char* name);

/// Throws for a null argument.
template <class T>
T* required(T* pointer, const char* name) {
  if (pointer == nullptr) fail_on_null(name);
  return pointer;
}

/// Makes a handle null until the work that sets it has succeeded.
template <class Handle>
void clear(Handle** handle) noexcept {
  if (handle != nullptr) *handle = nullptr;
}

}  // namespace lifc::capi
