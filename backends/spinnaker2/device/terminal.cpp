#include "backends/spinnaker2/device/terminal.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::spinnaker2 {
namespace {

constexpr int open_flags = O_RDWR | O_NOCTTY | O_CLOEXEC;

bool make_raw(const Descriptor& terminal) {
  termios settings{};
  if (tcgetattr(terminal.number(), &settings) != 0) return false;
  cfmakeraw(&settings);
  settings.c_iflag &= ~(IXOFF | IXANY);
  settings.c_cflag = (settings.c_cflag & ~(CSTOPB | CRTSCTS)) | CLOCAL | CREAD;
  static_assert(serial_baud == 115'200);
  return cfsetspeed(&settings, B115200) == 0 &&
         tcsetattr(terminal.number(), TCSANOW, &settings) == 0;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Descriptor open_serial_port(const std::string& path) {
  const std::string name_a_port =
      fmt::format("name the board's port, as in {} serial:/dev/ttyUSB0", option("device"));
  const auto not_a_port = [&] {
    return DeviceError(fmt::format("{} is not a serial port", quote(path)), name_a_port);
  };
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) && !std::filesystem::is_character_file(path, ignored))
    throw not_a_port();
  Descriptor port(open(path.c_str(), open_flags | O_NONBLOCK));
  if (port.number() < 0) {
    const int cause = errno;
    throw DeviceError(
        fmt::format("cannot open the serial port {}: {}", quote(path), std::strerror(cause)),
        cause == EACCES ? "join the group that owns it, usually 'dialout'" : name_a_port);
  }
  if (isatty(port.number()) == 0) throw not_a_port();
  if (flock(port.number(), LOCK_EX | LOCK_NB) != 0) {
    throw DeviceError(fmt::format("the serial port {} is in use", quote(path)),
                      "wait for the other program, or end it");
  }
  if (!make_raw(port)) throw not_a_port();
  tcflush(port.number(), TCIOFLUSH);
  return port;
}

PseudoTerminal open_pseudo_terminal() {
  PseudoTerminal ends{Descriptor(posix_openpt(open_flags | O_NONBLOCK)), Descriptor()};
  const int master = ends.master.number();
  std::array<char, 64> name{};
  if (master >= 0 && grantpt(master) == 0 && unlockpt(master) == 0 &&
      ptsname_r(master, name.data(), name.size()) == 0) {
    ends.slave = Descriptor(open(name.data(), open_flags));
  }
  if (ends.slave.number() < 0 || !make_raw(ends.slave)) {
    throw DeviceError(
        fmt::format("cannot open a pseudo-terminal: {}", std::strerror(errno)),
        fmt::format("check that /dev/pts is mounted, or use {} host", option("device")));
  }
  return ends;
}

}  // namespace lifc::spinnaker2
