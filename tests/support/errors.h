#pragma once

#include <string>

#include "runtime/base/error.h"
#include "runtime/base/option.h"

namespace lifc::testing {

/// Returns the message and help of the error that `action` throws, or "no error".
template <class Action>
std::string error_of(Action&& action) {
  try {
    action();
  } catch (const Error& error) {
    return spelled(std::string(error.what()) + "\nhelp: " + error.help(), Spelling::flag);
  }
  return "no error";
}

}  // namespace lifc::testing
