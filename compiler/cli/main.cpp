#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>

#include "compiler/cli/dispatch.h"
#include "compiler/cli/failure.h"
#include "compiler/cli/progress.h"
#include "runtime/base/interrupt.h"

namespace lifc::cli {
namespace {

constexpr int too_much_loss = 1;
constexpr int bad_input = 2;
constexpr int device_failed = 3;

volatile std::sig_atomic_t received_signal = 0;

void on_signal(int number) {
  received_signal = number;
  request_interrupt();
}

/// The first signal unwinds the stack, which removes temporary files and child processes; a second
/// ends the program at once.
void handle_signals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(number, nullptr, &action);
    if (number == SIGHUP && action.sa_handler == SIG_IGN) continue;  // As under nohup.
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESETHAND | SA_RESTART;
    sigaction(number, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // Makes a file size limit an ordinary failed write.
  std::signal(SIGCHLD, SIG_DFL);  // An inherited SIG_IGN would hide how children ended.
}

Result failure(int status, const std::string& message, const std::string& help) {
  std::fputs(fmt::format("error: {}\n  help: {}\n", message, help).c_str(), stderr);
  return {.json = {{"error", message}, {"help", help}}, .exit_status = status};
}

Result run_safely(const std::vector<std::string>& words) {
  try {
    return dispatch(words);
  } catch (const std::exception&) {
    const auto [kind, message, help] = current_failure();
    if (kind == Failure::Kind::interrupted) return {};
    if (kind == Failure::Kind::too_much_loss) return failure(too_much_loss, message, help);
    return failure(kind == Failure::Kind::device ? device_failed : bad_input, message, help);
  }
}

int run_program(const std::vector<std::string>& words) {
  handle_signals();
  Progress::allow();
  Result result = run_safely(words);
  if (received_signal != 0) std::raise(received_signal);
  for (const std::string& warning : result.warnings)
    std::fputs(("warning: " + warning + "\n").c_str(), stderr);
  if (std::ranges::find(words, "--json") != words.end()) {
    result.json.set("warnings", result.warnings);
    result.text = result.json.text() + "\n";
  }
  if (std::fputs(result.text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    return failure(bad_input, "cannot write to standard output", "check the free space")
        .exit_status;
  }
  return result.exit_status;
}

}  // namespace
}  // namespace lifc::cli

int main(int count, char** words) try {
  return lifc::cli::run_program({words + 1, words + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return lifc::cli::bad_input;
}
