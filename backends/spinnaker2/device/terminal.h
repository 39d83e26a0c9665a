#pragma once

#include <string>
#include <utility>

namespace lifc::spinnaker2 {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// What the firmware's boards are set to.
inline constexpr int serial_baud = 115'200;

/// Opens a serial port for this process alone: raw, 8N1 and non-blocking. Throws `DeviceError`, and
/// writes nothing, if `path` is anything else.
Descriptor open_serial_port(const std::string& path);

/// Both ends of a raw pseudo-terminal. The master is non-blocking.
struct PseudoTerminal {
  Descriptor master;
  Descriptor slave;
};

PseudoTerminal open_pseudo_terminal();

}  // namespace lifc::spinnaker2
