#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace lifc {

/// Bad usage or bad input. The message names the object, the value and the limit; `help` gives a
/// remedy. Both start in lower case and end without a full stop.
class Error : public std::runtime_error {
 public:
  Error(const std::string& message, std::string help)
      : std::runtime_error(message), help_(std::move(help)) {}

  const std::string& help() const noexcept { return help_; }

 private:
  std::string help_;
};

/// The work could be done, but its result fails a check.
class CheckError : public Error {
 public:
  using Error::Error;
};

/// A device is missing, failed or timed out.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace lifc
