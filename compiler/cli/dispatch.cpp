#include "compiler/cli/dispatch.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <sstream>

#include "compiler/cli/progress.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

namespace po = boost::program_options;
using namespace api;

po::options_description to_boost(const Command& command) {
  constexpr unsigned width = 100;
  po::options_description all(width);
  for (const OptionGroup& group : command.options) {
    po::options_description described(group.title, width);
    for (const Option& option : group.options) {
      std::string name(option.name);
      if (name == "output" || name == "help") name += {',', name[0]};
      const std::string help(option.help);
      if (option.value.empty()) {
        described.add_options()(name.c_str(), help.c_str());
      } else {
        described.add_options()(name.c_str(),
                                po::value<std::string>()->value_name(std::string(option.value)),
                                help.c_str());
      }
    }
    all.add(described);
  }
  return all;
}

void parse(const Command& command, const std::vector<std::string>& words, Request& request) try {
  const po::options_description described = to_boost(command);
  // An abbreviation that works today could become ambiguous in a later release.
  const int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
  for (const auto& given :
       po::command_line_parser(words).options(described).style(style).run().options) {
    if (given.string_key.empty()) {
      request.operands.push_back(given.value.front());
      continue;
    }
    Setting& setting = request.settings.emplace_back(Setting{given.string_key});
    if (!given.value.empty() && !given.value.front().starts_with("--"))
      setting.value = given.value.front();
  }
} catch (const po::unknown_option& error) {
  const std::string typed = error.get_option_name().substr(0, error.get_option_name().find('='));
  refuse_unknown(command, typed.substr(std::min(typed.find_first_not_of('-'), typed.size())),
                 quote(typed));
} catch (const po::error& error) {
  throw UsageError(printable(error.what()), "");
}

Result help(const Command& command, const std::string& name) {
  std::ostringstream text;
  text << "usage: " << name << (command.operand.empty() ? "" : " ") << command.operand;
  for (const Option& option : command.usage)
    text << ' ' << spelled(option(), Spelling::flag) << ' ' << option.value;
  text << " [options]\n\n" << command.summary << (command.kinds.empty() ? "\n" : "\n\n");
  for (const Command& kind : command.kinds)
    text << fmt::format("  {:<12}{}\n", kind.name, kind.summary);
  text << to_boost(command);
  return {text.str(), {{"help", text.str()}}};
}

/// `name` is all that precedes `words`, but "lifc".
Result run_with(const Command& chosen, const std::string& name,
                const std::vector<std::string>& words) {
  const std::string whole = name.empty() ? "lifc" : "lifc " + name;
  const Command* kind = nullptr;
  try {
    const bool names_kind = !words.empty() && !words[0].starts_with('-');
    if (chosen.kinds.empty() || !names_kind) {
      const Command command = with_general_options(chosen);
      Progress progress;
      Request request{.command = name, .progress = std::bind_front(&Progress::show, &progress)};
      parse(command, words, request);
      if (request.has({"help"})) return help(command, whole);
      if (chosen.kinds.empty()) return execute(command, request);
    }
    kind = &find_command(chosen.kinds, names_kind ? words[0] : "", name);
  } catch (const UsageError& error) {
    throw Error(error.what(), fmt::format("{}see '{} --help'", error.help(), whole));
  }
  return run_with(*kind, name.empty() ? words[0] : name + " " + words[0],
                  {words.begin() + 1, words.end()});
}

}  // namespace

const Command& program() {
  static const Command lifc = [] {
    Command all{.operand = "COMMAND",
                .summary =
                    "lifc compiles trained spiking networks for neuromorphic chips, and verifies "
                    "them bit for bit.\n'lifc COMMAND --help' lists a command's options.",
                .kinds = all_commands()};
    all.kinds.insert(all.kinds.begin() + 2, finetune_command());
    all.kinds.insert(all.kinds.end(), {demo_command(), completion_command()});
    return all;
  }();
  return lifc;
}

Command with_general_options(Command command) {
  command.options.push_back(
      {"General",
       {{"json", "", "print one JSON object and nothing else"}, {"help", "", "show this help"}}});
  return command;
}

Result dispatch(const std::vector<std::string>& words) {
  if (!words.empty() && words[0] == "--version")
    return {"lifc " LIFC_VERSION "\n", {{"version", LIFC_VERSION}}};
  return run_with(
      program(), "",
      !words.empty() && words[0] == "help" ? std::vector<std::string>{"--help"} : words);
}

}  // namespace lifc::cli
