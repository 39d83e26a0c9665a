#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace lifc {

/// A program in a process group of its own, with its standard output and error on one pipe.
/// The whole group ends with this object, and the program also ends if this thread dies.
class ChildProcess {
 public:
  struct Options {
    /// The program's path, then its arguments. No shell reads them.
    std::vector<std::string> command;
    /// Changes to the environment. An absent value removes the variable.
    std::map<std::string, std::optional<std::string>> environment;
    /// A descriptor that the program receives as number 3, or -1.
    int shared_descriptor = -1;
    /// Where it starts, unless that is empty.
    std::filesystem::path directory;
  };

  /// Throws `DeviceError` if the program cannot start.
  explicit ChildProcess(const Options& options);
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess();

  enum class Event { line, ended, timed_out };

  /// Waits for the next line of output, or for the program's end. Throws `Interrupted`.
  Event next(std::chrono::steady_clock::time_point deadline, std::string& line);

  /// After `Event::ended`: empty on success, otherwise such as "exit status 1". Also empty if
  /// the host program ignores SIGCHLD or took the status itself, so callers check the results too.
  std::string failure() const;

 private:
  /// Reads what arrives within the time. Returns false if nothing did.
  bool receive(std::chrono::milliseconds wait);
  bool has_exited();

  pid_t id_ = -1;
  int output_ = -1;
  bool output_closed_ = false;
  std::string pending_;
  std::optional<std::string> outcome_;
};

/// Returns the executable called `name` on PATH, or `name` itself if it has a slash and can run.
std::optional<std::filesystem::path> find_executable(const std::string& name);

}  // namespace lifc
