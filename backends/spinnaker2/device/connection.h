#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace lifc::spinnaker2 {

using Words = std::span<const std::uint32_t>;

/// A way to the firmware.
class Connection {
 public:
  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  /// Returns the reply that bears the request's number, with its whole header. It is valid until
  /// the next call. A reply of more than `max_reply_words` counts as damaged.
  virtual Words exchange(Words request, std::size_t max_reply_words) = 0;

  /// The other end, for messages.
  virtual std::string name() const = 0;
};

}  // namespace lifc::spinnaker2
