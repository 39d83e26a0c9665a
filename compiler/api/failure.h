#pragma once

#include <string>

namespace lifc::api {

struct Failure {
  enum class Kind { too_much_loss, bad_input, device, interrupted, out_of_memory, internal };

  Kind kind;
  std::string message;
  std::string help;
};

/// Describes the exception that is being handled.
Failure current_failure();

}  // namespace lifc::api
