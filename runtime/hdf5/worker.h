#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/error.h"

// Private to this folder: the child process in which libhdf5 reads.

namespace lifc::hdf5 {

/// Returns the error for a file that cannot be parsed. `file` is quoted already.
Error damaged(const std::string& file, std::string_view detail);

/// One end of the connection. A closed or broken connection throws `Closed`.
class Channel {
 public:
  struct Closed {};

  explicit Channel(int socket) : socket_(socket) {}

  void send_bytes(std::span<const std::byte> bytes) const;
  void receive_bytes(std::span<std::byte> bytes) const;
  void send(std::size_t number) const;
  void send(std::string_view text) const;
  std::size_t receive_number() const;
  std::string receive_text() const;
  /// Sends what has been gathered. Receiving does so first.
  void flush() const;

 private:
  void transmit(std::span<const std::byte> bytes) const;

  int socket_;
  mutable std::vector<std::byte> pending_;
};

/// In the child: ends the process unless the coming work fits the CPU time and memory that reading
/// so many bytes can need. CPU time, unlike the clock, does not run out on a busy machine.
void allow_work(std::size_t bytes);

class Worker {
 public:
  /// Runs `serve` in a child process that prints nothing. `file` is quoted already.
  Worker(std::string file, const std::function<void(const Channel&)>& serve);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  const std::string& file() const { return file_; }

  /// Runs one exchange, and turns the child's death into an error.
  void talk(const std::function<void(const Channel&)>& exchange) const;

 private:
  std::string file_;
  int socket_ = -1;
  pid_t child_ = -1;
};

}  // namespace lifc::hdf5
