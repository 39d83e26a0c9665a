#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>

#include "compiler/api/failure.h"
#include "compiler/cli/dispatch.h"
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

/// Sets the exit status of a failure.
api::Result run_safely(const std::vector<std::string>& words, int& status) try {
  api::Result result = dispatch(words);
  status = result.passed ? 0 : too_much_loss;
  return result;
} catch (const std::exception&) {
  using enum api::Failure::Kind;
  const auto [kind, message, help] = api::current_failure();
  if (kind == interrupted) return {};
  status = kind == too_much_loss ? cli::too_much_loss
           : kind == device      ? device_failed
                                 : cli::bad_input;
  std::fputs(spelled(fmt::format("error: {}\n  help: {}\n", message, help), Spelling::flag).c_str(),
             stderr);
  const std::string named = first_option(message);
  return {.json = {{"error", Json::Message{message}},
                   {"help", Json::Message{help}},
                   {"option", named.empty() ? Json() : Json(named)}}};
}

int run_program(const std::vector<std::string>& words) {
  handle_signals();
  int status = 0;
  api::Result result = run_safely(words, status);
  if (received_signal != 0) std::raise(received_signal);
  for (const std::string& warning : result.warnings)
    std::fputs(spelled("warning: " + warning + "\n", Spelling::flag).c_str(), stderr);
  result.json.set("warnings", Json::messages(result.warnings));
  const std::string text = std::ranges::count(words, "--json") > 0
                               ? result.json.text() + "\n"
                               : spelled(result.text, Spelling::flag);
  if (std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0) return status;
  std::fputs("error: cannot write to standard output\n  help: check the free space\n", stderr);
  return bad_input;
}

}  // namespace
}  // namespace lifc::cli

int main(int count, char** words) try {
  return lifc::cli::run_program({words + 1, words + count});
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return lifc::cli::bad_input;
}
