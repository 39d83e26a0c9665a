#pragma once

#include <exception>

namespace lifc {

/// Unwinds the stack after an interrupt, so that temporary files and child processes go away.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

/// Asks all long work in this process to stop. Safe in a signal handler.
void request_interrupt() noexcept;

/// Throws `Interrupted` if a stop was requested. Long loops call this.
void throw_if_interrupted();

}  // namespace lifc
