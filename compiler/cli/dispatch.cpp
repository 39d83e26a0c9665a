#include "compiler/cli/dispatch.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/cli/output_guard.h"
#include "compiler/cli/suggest.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

std::vector<std::string> names_of(const std::vector<Command>& commands) {
  std::vector<std::string> names;
  names.reserve(commands.size());
  for (const Command& command : commands) names.push_back(command.name);
  return names;
}

std::string choices(const std::vector<Command>& commands, const std::string& context) {
  return fmt::format("choose one of {}; see '{} --help'", fmt::join(names_of(commands), ", "),
                     context);
}

std::string summaries(const std::vector<Command>& commands) {
  std::string text;
  for (const Command& command : commands)
    text += fmt::format("  {:<12}{}\n", command.name, command.summary);
  return text;
}

Result help(const std::string& text) { return {text, {{"help", text}}}; }

/// `name` is all that precedes `words`.
Result run_with(const Command& command, const std::string& name,
                const std::vector<std::string>& words) {
  const std::vector<Command>& kinds = command.kinds;
  if (!kinds.empty() && !words.empty() && !words[0].starts_with('-')) {
    return run_with(find_command(kinds, words[0], "lifc " + name), name + " " + words[0],
                    {words.begin() + 1, words.end()});
  }
  const std::vector<OptionGroup> groups = all_options(command);
  const Arguments arguments(name, groups, words);
  if (arguments.has("help")) {
    return help(fmt::format("usage: lifc {} {}\n\n{}\n{}{}", name, command.usage, command.summary,
                            kinds.empty() ? "" : "\n" + summaries(kinds), describe(groups)));
  }
  if (!kinds.empty())
    throw Error(fmt::format("'lifc {}' needs a kind as its next word", name),
                choices(kinds, "lifc " + name));
  guard_outputs(command, arguments);
  return command.run(arguments);
}

}  // namespace

const std::vector<Command>& all_commands() {
  static const std::vector<Command> commands{
      inspect_command(), compile_command(),   run_command(),     verify_command(),
      deploy_command(),  devices_command(),   certify_command(), report_command(),
      analyze_command(), construct_command(), sweep_command(),   completion_command()};
  return commands;
}

const Command& find_command(const std::vector<Command>& commands, const std::string& name,
                            const std::string& context) {
  const auto command = std::ranges::find(commands, name, &Command::name);
  if (command != commands.end()) return *command;
  throw Error(&commands == &all_commands()
                  ? fmt::format("unknown command {}", quote(name))
                  : fmt::format("'{}' has no kind {}", context, quote(name)),
              did_you_mean(name, names_of(commands)) + choices(commands, context));
}

std::vector<OptionGroup> all_options(const Command& command) {
  std::vector<OptionGroup> groups = command.options;
  groups.push_back(
      {"General",
       {{"json", "", "print one JSON object and nothing else"}, {"help,h", "", "show this help"}}});
  return groups;
}

Result dispatch(const std::vector<std::string>& words) {
  const std::vector<Command>& commands = all_commands();
  if (words.empty()) throw Error("no command was given", choices(commands, "lifc"));
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    return help(fmt::format(
        "lifc compiles trained spiking networks for neuromorphic chips, and verifies them bit for "
        "bit.\n\nusage: lifc COMMAND [options]\n\n{}\n'lifc COMMAND --help' lists a command's "
        "options.\n",
        summaries(commands)));
  }
  if (words[0] == "--version") return {"lifc " LIFC_VERSION "\n", {{"version", LIFC_VERSION}}};
  return run_with(find_command(commands, words[0], "lifc"), words[0],
                  {words.begin() + 1, words.end()});
}

}  // namespace lifc::cli
