#include "runtime/device/child_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <sstream>
#include <thread>

#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A longer line is handed on in pieces, so that a runaway program cannot fill the memory.
constexpr std::size_t longest_line = 1 << 16;

std::vector<std::string> environment_for(const ChildProcess::Options& options) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!options.environment.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : options.environment) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Runs between fork and exec, where only async-signal-safe calls are allowed.
[[noreturn]] void become(char** arguments, char** environment, int output, int shared,
                         pid_t parent) {
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  signal(SIGTERM, SIG_DFL);
  if (getppid() != parent) _exit(127);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  if (shared >= 0 && dup2(shared, 3) == 3) fcntl(3, F_SETFD, 0);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  execve(arguments[0], arguments, environment);
  constexpr std::string_view message = "the system cannot execute this program\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(127);
}

bool is_executable(const std::filesystem::path& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path, ignored);
}

}  // namespace

ChildProcess::ChildProcess(const Options& options) {
  std::vector<std::string> command = options.command;
  std::vector<std::string> environment = environment_for(options);
  std::vector<char*> arguments = pointers_to(command);
  std::vector<char*> variables = pointers_to(environment);
  std::array<int, 2> ends{-1, -1};
  const pid_t parent = getpid();
  if (pipe2(ends.data(), O_CLOEXEC) == 0) id_ = fork();
  if (id_ == 0) {
    if (!options.directory.empty() && chdir(options.directory.c_str()) != 0) _exit(127);
    become(arguments.data(), variables.data(), ends[1], options.shared_descriptor, parent);
  }
  const int cause = errno;
  close(ends[1]);
  output_ = ends[0];
  if (id_ < 0) {
    close(output_);
    throw DeviceError(fmt::format("cannot start {}: {}", quote(command[0]), std::strerror(cause)),
                      "check the limits on processes and open files");
  }
  setpgid(id_, id_);  // The child does so too; whichever is first closes the race.
}

ChildProcess::~ChildProcess() {
  // A polite signal first lets helpers release shared memory. The pipe closes when all have gone.
  kill(-id_, SIGTERM);
  const auto deadline = Clock::now() + 3s;
  while (!output_closed_ && Clock::now() < deadline) {
    receive(20ms);
    pending_.clear();
  }
  // The leader is reaped only now, so its id cannot have passed to another group.
  kill(-id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) {
  }
  close(output_);
}

bool ChildProcess::receive(std::chrono::milliseconds wait) {
  if (output_closed_) {
    std::this_thread::sleep_for(std::min(wait, 2ms));
    return false;
  }
  pollfd waiting{output_, POLLIN, 0};
  if (poll(&waiting, 1, static_cast<int>(wait.count())) <= 0) return false;
  std::array<char, 4096> buffer{};
  const ssize_t size = read(output_, buffer.data(), buffer.size());
  if (size == 0) output_closed_ = true;
  if (size > 0) pending_.append(buffer.data(), static_cast<std::size_t>(size));
  return size > 0;
}

bool ChildProcess::has_exited() {
  if (outcome_) return true;
  siginfo_t info{};
  if (waitid(P_PID, static_cast<id_t>(id_), &info, WEXITED | WNOHANG | WNOWAIT) != 0) {
    if (errno == ECHILD) outcome_ = "";
  } else if (info.si_pid == id_) {
    if (info.si_code != CLD_EXITED) {
      outcome_ = fmt::format("signal {}", info.si_status);
    } else {
      outcome_ = info.si_status == 0 ? "" : fmt::format("exit status {}", info.si_status);
    }
  }
  return outcome_.has_value();
}

ChildProcess::Event ChildProcess::next(Clock::time_point deadline, std::string& line) {
  while (true) {
    throw_if_interrupted();
    if (Clock::now() >= deadline) return Event::timed_out;
    std::size_t end = pending_.find('\n');
    if (end == std::string::npos && pending_.size() < longest_line) {
      const bool exited = has_exited();
      if (receive(exited ? 0ms : 50ms) || !exited) continue;
      if (pending_.empty()) return Event::ended;
    }
    line = pending_.substr(0, end);
    pending_.erase(0, end == std::string::npos ? end : end + 1);
    return Event::line;
  }
}

std::string ChildProcess::failure() const { return outcome_.value_or("it is still running"); }

std::optional<std::filesystem::path> find_executable(const std::string& name) {
  if (name.find('/') != std::string::npos) {
    return is_executable(name) ? std::optional(std::filesystem::absolute(name)) : std::nullopt;
  }
  const char* search = std::getenv("PATH");
  std::istringstream folders(search != nullptr ? search : "");
  for (std::string folder; std::getline(folders, folder, ':');) {
    const auto candidate = std::filesystem::path(folder) / name;
    if (!folder.empty() && is_executable(candidate)) return std::filesystem::absolute(candidate);
  }
  return std::nullopt;
}

}  // namespace lifc
