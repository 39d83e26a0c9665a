#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "backends/spinnaker2/device/connection.h"
#include "backends/spinnaker2/device/firmware.h"
#include "backends/spinnaker2/device/terminal.h"

namespace lifc::spinnaker2 {

/// Exchanges frames over a terminal, and sends a request again after damage or silence.
class FramedConnection : public Connection {
 public:
  struct Options {
    std::string name;
    /// How long the other end may stay silent.
    std::chrono::milliseconds timeout;
    /// Allowed on top of that for each byte on the line.
    std::chrono::microseconds byte_time;
    /// The remedy when the line fails.
    std::string help;
  };

  FramedConnection(Descriptor terminal, Options options);

  Words exchange(Words request, std::size_t max_reply_words) override;
  std::string name() const override { return options_.name; }

 protected:
  /// Says why the other end closed the line.
  virtual std::string last_words() { return "was disconnected"; }
  /// Lets the other end see that the host has gone.
  void hang_up() { terminal_ = Descriptor(); }

 private:
  using Clock = std::chrono::steady_clock;

  /// Sends what it can of `unsent` and returns what has arrived, waiting until `limit` at most.
  std::span<const std::uint8_t> transfer(std::string_view& unsent, Clock::time_point limit);
  [[noreturn]] void fail(std::string_view what) const;

  Descriptor terminal_;
  Options options_;
  std::vector<std::uint8_t> arrived_ = std::vector<std::uint8_t>(1 << 16);
  std::vector<std::uint32_t> reply_;
  LifcFrameReader reader_{};
};

/// Returns a message as it goes on the line.
std::string frame_of(Words message);

}  // namespace lifc::spinnaker2
