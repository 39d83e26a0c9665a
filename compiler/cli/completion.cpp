#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "compiler/cli/dispatch.h"
#include "compiler/targets/targets.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

using namespace api;
using Words = std::vector<std::string>;

// Each asks lifc for the next word, and offers file names if it has none.
const std::map<std::string, std::string> scripts{{"bash", R"sh(_lifc() {
  local IFS=$'\n' before=(lifc "${COMP_WORDS[@]:1:COMP_CWORD-1}")
  COMPREPLY=($("$1" completion --after="${before[*]}" --start="=$2" 2>/dev/null))
}
complete -o default -F _lifc lifc
)sh"},
                                                 {"zsh", R"sh(#compdef lifc
_lifc() {
  local before=(lifc "${(@)words[2,CURRENT-1]}") found
  found=(${(f)"$(${~words[1]} completion --after="${(F)before}" --start="=$PREFIX" 2>/dev/null)"})
  compadd -a found || _files
}
# As a file in $fpath, this is the body of the first completion.
if [[ $funcstack[1] == _lifc ]]; then _lifc; else compdef _lifc lifc; fi
)sh"},
                                                 {"fish", R"sh(function __lifc_complete
  set -l before (commandline -opc)
  set -l start (commandline -ct)
  set -l after (string join \n -- $before | string collect)
  $before[1] completion --after=$after --start="=$start" 2>/dev/null | string match '*'
  or __fish_complete_path "$start"
end
complete -c lifc -f -a '(__lifc_complete)'
)sh"}};

Words values_of(const std::string& option) {
  static const std::map<std::string, Words> choices{
      {"from",
       {"snntorch", "norse", "sinabs", "spikingjelly", "rockpool", "spyx", "hxtorch", "lava-dl"}},
      {"reset",
       {"subtract", "subtract-delayed", "subtract-no-delay", "zero", "zero-delayed", "none"}},
      {"format", {"c", "netx", "npz"}},
      {"install", {"lava"}},
      {"fire", {"gt", "ge"}},
      {"decode", {"count", "rate", "first-spike", "potential", "max", "none"}},
      {"encode", {"direct", "rate", "latency"}},
      {"engine", {"fast", "reference"}}};
  Words values = choices.contains(option) ? choices.at(option) : Words();
  if (option == "target") {
    for (const Target* target : all_targets()) values.push_back(target->name);
  } else if (option == "device") {
    for (const DeviceKind& kind : all_devices())
      values.push_back(kind.name + (kind.argument.empty() ? "" : ":"));
  }
  return values;
}

/// Returns what may follow `before`, which starts after the name of `command`.
Words next_words(const Command& command, std::span<const std::string> before, bool wants_option) {
  Words words;
  if (!command.kinds.empty() && !before.empty()) {
    const auto kind = std::ranges::find(command.kinds, before.front(), &Command::name);
    return kind == command.kinds.end() ? words : next_words(*kind, before.subspan(1), wants_option);
  }
  for (const Command& kind : command.kinds) words.push_back(kind.name);
  if (command.name == "completion" && before.empty()) {
    for (const auto& script : scripts) words.push_back(script.first);
  }
  // bash makes a word of the = in --option=value.
  if (!before.empty() && before.back() == "=") before = before.first(before.size() - 1);
  for (const Option& option : with_general_options(command).all_options()) {
    const std::string word = fmt::format("--{}", option.name);
    if (!option.value.empty() && !before.empty() && before.back() == word)
      return values_of(std::string(option.name));
    if (wants_option && std::ranges::count(before, word) == 0) words.push_back(word);
  }
  return words;
}

Result complete_word(const std::string& lines, const std::string& start) {
  Words before;
  for (std::size_t begin = 0, end = 0; begin < lines.size(); begin = end + 1) {
    end = std::min(lines.find('\n', begin), lines.size());
    before.push_back(lines.substr(begin, end - begin));
  }
  Words words = next_words(program(), std::span(before).subspan(before.empty() ? 0 : 1),
                           start.starts_with('-'));
  std::erase_if(words, [&](const std::string& word) { return !word.starts_with(start); });
  Result result{.json = {{"words", words}}};
  for (const std::string& word : words) result.text += word + "\n";
  return result;
}

constexpr Text after{"after", "LINES",
                     "print the words that may follow these, which are one to a line"};
constexpr Text start{"start", "=TEXT", "only those that start with TEXT"};

Result completion(const Request& request) {
  if (const auto before = request[after]) {
    request.require_no_operand();
    const std::string typed = request[start].value_or("");
    return complete_word(*before, typed.substr(typed.starts_with('=') ? 1 : 0));
  }
  const std::string& shell = request.operand("a shell: bash, zsh or fish");
  if (!scripts.contains(shell))
    throw Error(fmt::format("unknown shell {}", quote(shell)), "choose bash, zsh or fish");
  return {scripts.at(shell), {{"script", scripts.at(shell)}}};
}

}  // namespace

Command completion_command() {
  return {"completion",
          "bash|zsh|fish",
          {},
          "Print a script that completes commands, options and their values.",
          {{"What the scripts ask", {after, start}}},
          completion};
}

}  // namespace lifc::cli
