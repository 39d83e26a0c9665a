#include "runtime/hdf5/worker.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <vector>

#include "runtime/base/interrupt.h"
#include "runtime/base/interrupt_scope.h"

namespace lifc::hdf5 {
namespace {

constexpr std::size_t longest_text = std::size_t{1} << 28;
constexpr std::size_t spare_memory = std::size_t{512} << 20;
constexpr std::size_t slowest_bytes_per_second = std::size_t{1} << 20;
constexpr std::size_t most_pending_bytes = std::size_t{1} << 16;
constexpr int interrupt_check_ms = 100;

/// Cuts the child off from the parent's files and signal handlers. Returns the socket's new number.
int isolate(int socket) {
  constexpr int kept = 3;
  dup2(socket, kept);
  const int null = open("/dev/null", O_RDWR);
  for (int stream = 0; stream < kept; ++stream) dup2(null, stream);
  // glibc has no `closefrom` before 2.34.
  std::vector<int> open_files;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored))
    open_files.push_back(std::stoi(entry.path().filename()));
  for (const int file : open_files) {
    if (file > kept) close(file);
  }
  for (const int fatal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGPROF, SIGTERM}) {
    std::signal(fatal, SIG_DFL);
  }
  std::signal(SIGINT, SIG_IGN);  // The parent handles it, and ends the child.
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  return kept;
}

std::size_t mapped_bytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

Error cannot_start(const std::string& file, int cause) {
  return {fmt::format("cannot start a process to read {}: {}", file, std::strerror(cause)),
          "free some memory, or raise the limits on processes and open files"};
}

}  // namespace

Error damaged(const std::string& file, std::string_view detail) {
  if (detail.find("version") != std::string_view::npos) {
    return {fmt::format("{} is damaged, or in a newer HDF5 format: {}", file, detail),
            "copy it again, or save it without h5py's libver='latest'"};
  }
  return {fmt::format("{} is damaged or incomplete: {}", file, detail),
          "copy or export the corrupt file again"};
}

void Channel::send_bytes(std::span<const std::byte> bytes) const {
  if (pending_.size() + bytes.size() > most_pending_bytes) flush();
  if (bytes.size() > most_pending_bytes) {
    transmit(bytes);
  } else {
    pending_.insert(pending_.end(), bytes.begin(), bytes.end());
  }
}

void Channel::flush() const {
  transmit(pending_);
  pending_.clear();
}

void Channel::transmit(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = ::send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0) throw Closed{};
    bytes = bytes.subspan(static_cast<std::size_t>(sent));
  }
}

void Channel::receive_bytes(std::span<std::byte> bytes) const {
  flush();
  while (!bytes.empty()) {
    const ssize_t received = recv(socket_, bytes.data(), bytes.size(), MSG_DONTWAIT);
    if (received > 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(received));
    } else if (received < 0 && (errno == EAGAIN || errno == EINTR)) {
      throw_if_interrupted();
      pollfd readable{socket_, POLLIN, 0};
      poll(&readable, 1, interrupt_check_ms);
    } else {
      throw Closed{};
    }
  }
}

void Channel::send(std::size_t number) const { send_bytes(std::as_bytes(std::span(&number, 1))); }

void Channel::send(std::string_view text) const {
  send(text.size());
  send_bytes(std::as_bytes(std::span(text)));
}

std::size_t Channel::receive_number() const {
  std::size_t number = 0;
  receive_bytes(std::as_writable_bytes(std::span(&number, 1)));
  return number;
}

std::string Channel::receive_text() const {
  const std::size_t size = receive_number();
  if (size > longest_text) throw Closed{};
  std::string text(size, '\0');
  receive_bytes(std::as_writable_bytes(std::span(text)));
  return text;
}

void allow_work(std::size_t bytes) {
  itimerval timer{};
  timer.it_value.tv_sec = static_cast<time_t>(1 + bytes / slowest_bytes_per_second);
  setitimer(ITIMER_PROF, &timer, nullptr);

  static const std::size_t at_start = mapped_bytes();
  static const rlimit inherited = [] {
    rlimit limit{};
    getrlimit(RLIMIT_AS, &limit);
    return limit;
  }();
  // The allowance only grows, because the allocator may keep what earlier work has freed.
  static std::size_t most_bytes = 0;
  most_bytes = std::max(most_bytes, bytes);
  if (at_start == 0) return;
  const rlimit limit{std::min<rlim_t>(inherited.rlim_cur, at_start + spare_memory + 4 * most_bytes),
                     inherited.rlim_max};
  setrlimit(RLIMIT_AS, &limit);
}

Worker::Worker(std::string file, const std::function<void(const Channel&)>& serve)
    : file_(std::move(file)) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw cannot_start(file_, errno);
  }
  child_ = fork();
  if (child_ == 0) {
    try {
      // The caller's interrupt check may wait for a lock whose owner was not forked.
      const InterruptScope detached(nullptr);
      const Channel channel(isolate(ends[1]));
      serve(channel);
      channel.flush();
    } catch (...) {
      _exit(1);  // Unwinding further would run the parent's code.
    }
    _exit(0);
  }
  const int cause = errno;
  close(ends[1]);
  socket_ = ends[0];
  if (child_ < 0) {
    close(socket_);
    throw cannot_start(file_, cause);
  }
}

Worker::~Worker() {
  close(socket_);
  kill(child_, SIGKILL);
  while (waitpid(child_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void Worker::talk(const std::function<void(const Channel&)>& exchange) const {
  try {
    exchange(Channel(socket_));
  } catch (const Interrupted&) {
    shutdown(socket_, SHUT_RDWR);  // The rest of this answer must not pass for the next.
    throw;
  } catch (const Channel::Closed&) {
    shutdown(socket_, SHUT_RDWR);
    throw_if_interrupted();
    throw damaged(file_, "the HDF5 library crashed or made no progress on it");
  } catch (const std::bad_alloc&) {
    shutdown(socket_, SHUT_RDWR);
    throw Error(fmt::format("there is not enough memory to read {}", file_),
                "free some memory, or use a smaller file");
  }
}

}  // namespace lifc::hdf5
