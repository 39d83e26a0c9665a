#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <new>

#include "compiler/cli/command.h"
#include "compiler/pipeline/bit_search.h"
#include "runtime/base/error.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/text.h"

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

Result overview(const std::vector<Command>& commands) {
  std::string text =
      "lifc compiles trained spiking networks for neuromorphic chips, and verifies them bit for "
      "bit.\n\n"
      "usage: lifc COMMAND [options]\n\n";
  for (const Command& command : commands)
    text += fmt::format("  {:<11}{}\n", command.name, command.summary);
  text += "\n'lifc COMMAND --help' lists a command's options.\n";
  return {text, {{"help", text}}};
}

/// `name` is all that precedes `words`.
Result run_with(const Command& command, const std::string& name,
                const std::vector<std::string>& words) {
  std::string kinds;
  std::vector<std::string> kind_names;
  for (const Command& kind : command.kinds) {
    if (!words.empty() && words[0] == kind.name)
      return run_with(kind, name + " " + kind.name, {words.begin() + 1, words.end()});
    kinds += fmt::format("\n  {:<12}{}", kind.name, kind.summary);
    kind_names.push_back(kind.name);
  }
  const std::string choices =
      fmt::format("choose one of {}; see 'lifc {} --help'", fmt::join(kind_names, ", "), name);
  if (!kinds.empty() && !words.empty() && !words[0].starts_with('-'))
    throw Error(fmt::format("'lifc {}' has no kind {}", name, quote(words[0])), choices);

  std::vector<OptionGroup> groups = command.options;
  groups.push_back(
      {"General",
       {{"json", "", "print one JSON object and nothing else"}, {"help,h", "", "show this help"}}});
  const Arguments arguments(name, groups, words);
  if (arguments.has("help")) {
    const std::string text =
        fmt::format("usage: lifc {} {}\n\n{}{}\n{}", name, command.usage, command.summary,
                    kinds.empty() ? "" : "\n" + kinds, describe(groups));
    return {text, {{"help", text}}};
  }
  if (!kinds.empty())
    throw Error(fmt::format("'lifc {}' needs a kind as its next word", name), choices);
  return command.run(arguments);
}

Result dispatch(const std::vector<std::string>& words) {
  const std::vector<Command> commands{inspect_command(), compile_command(), run_command(),
                                      verify_command(),  deploy_command(),  devices_command(),
                                      certify_command(), analyze_command(), construct_command(),
                                      sweep_command()};
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(command.name);
  const std::string choices =
      fmt::format("choose one of {}; see 'lifc --help'", fmt::join(names, ", "));
  if (words.empty()) throw Error("no command was given", choices);
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") return overview(commands);
  if (words[0] == "--version") return {"lifc " LIFC_VERSION "\n", {{"version", LIFC_VERSION}}};
  const auto command = std::ranges::find(commands, words[0], &Command::name);
  if (command == commands.end())
    throw Error(fmt::format("unknown command {}", quote(words[0])), choices);
  return run_with(*command, command->name, {words.begin() + 1, words.end()});
}

Result failure(int status, const std::string& message, const std::string& help) {
  std::fputs(fmt::format("error: {}\n  help: {}\n", message, help).c_str(), stderr);
  return {.json = {{"error", message}, {"help", help}}, .exit_status = status};
}

Result run_safely(const std::vector<std::string>& words) {
  try {
    return dispatch(words);
  } catch (const Interrupted&) {
    return {};
  } catch (const LossTooLarge& error) {
    return failure(too_much_loss, error.what(), error.help());
  } catch (const DeviceError& error) {
    return failure(device_failed, error.what(), error.help());
  } catch (const Error& error) {
    return failure(bad_input, error.what(), error.help());
  } catch (const std::filesystem::filesystem_error& error) {
    return failure(
        bad_input,
        fmt::format("cannot use {}: {}", quote(error.path1().string()), error.code().message()),
        "check the path and its permissions");
  } catch (const std::bad_alloc&) {
    return failure(bad_input, "there is not enough memory",
                   "use fewer --steps or --threads, or a smaller model");
  } catch (const std::exception& error) {
    return failure(bad_input, fmt::format("internal error: {}", printable(error.what())),
                   "this is a bug in lifc; please report it with the command and the model");
  }
}

int run_program(const std::vector<std::string>& words) {
  handle_signals();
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
