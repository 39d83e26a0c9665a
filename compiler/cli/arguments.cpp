#include "compiler/cli/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <charconv>
#include <cmath>
#include <sstream>

#include "compiler/cli/suggest.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc::cli {
namespace {

namespace po = boost::program_options;

po::options_description to_boost(const std::vector<OptionGroup>& groups) {
  constexpr unsigned width = 100;
  po::options_description all(width);
  for (const OptionGroup& group : groups) {
    po::options_description described(group.title, width);
    for (const Option& option : group.options) {
      if (option.value.empty()) {
        described.add_options()(option.name.c_str(), option.help.c_str());
      } else {
        described.add_options()(option.name.c_str(),
                                po::value<std::string>()->value_name(option.value),
                                option.help.c_str());
      }
    }
    all.add(described);
  }
  return all;
}

template <class T>
std::optional<T> parse_whole(const std::string& text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

}  // namespace

Arguments::Arguments(std::string command, const std::vector<OptionGroup>& groups,
                     const std::vector<std::string>& words)
    : command_(std::move(command)) {
  const po::options_description described = to_boost(groups);
  // An abbreviation that works today could become ambiguous in a later release.
  const int style = po::command_line_style::unix_style & ~po::command_line_style::allow_guessing;
  try {
    for (const auto& given :
         po::command_line_parser(words).options(described).style(style).run().options) {
      const std::string value = given.value.empty() ? "" : given.value.front();
      if (given.string_key.empty()) {
        operands_.push_back(value);
      } else if (value.starts_with("--")) {
        fail(fmt::format("--{} needs a value", given.string_key));
      } else if (!values_.emplace(given.string_key, value).second) {
        fail(fmt::format("--{} is given twice", given.string_key));
      }
    }
  } catch (const po::unknown_option& error) {
    fail_on_unknown(error.get_option_name(), groups);
  } catch (const po::error& error) {
    fail(printable(error.what()));
  }
}

Arguments::Arguments(std::string command, const std::vector<OptionGroup>& groups,
                     const std::optional<std::string>& operand, const CallOptions& options)
    : command_(std::move(command)), arrays_(options.arrays), called_(true) {
  if (operand) operands_.push_back(*operand);
  const auto option_named = [&](const std::string& name) -> const Option& {
    for (const OptionGroup& group : groups) {
      const auto found = std::ranges::find(group.options, name, &Option::long_name);
      if (found != group.options.end()) return *found;
    }
    fail_on_unknown("--" + name, groups);
  };
  for (const auto& [name, value] : options.values) {
    if (option_named(name).value.empty() == value.has_value())
      fail(fmt::format("--{} {}", name, value ? "is a flag, and takes no value" : "needs a value"));
    values_[name] = value.value_or("");
  }
  for (const auto& [name, array] : arrays_) {
    if (option_named(name).value != "DATA" && name != "labels" && name != "truth")
      fail(fmt::format("--{} takes no array", name));
    if (!values_.emplace(name, "").second) fail(fmt::format("--{} is given twice", name));
  }
}

void Arguments::fail(const std::string& message, const std::string& advice) const {
  throw Error(message, fmt::format("{}see 'lifc {} --help'", advice, command_));
}

void Arguments::fail_on_unknown(const std::string& name,
                                const std::vector<OptionGroup>& groups) const {
  std::vector<std::string> names;
  for (const OptionGroup& group : groups) {
    for (const Option& option : group.options) names.push_back(option.long_name());
  }
  const std::string typed = name.substr(0, name.find('='));
  const std::size_t dashes = std::min(typed.find_first_not_of('-'), typed.size());
  fail(fmt::format("unknown option {}", quote(typed)),
       did_you_mean(typed.substr(dashes), names, "--"));
}

std::optional<MemoryArray> Arguments::array(const std::string& name) const {
  return arrays_.contains(name) ? std::optional(arrays_.at(name)) : std::nullopt;
}

const std::string& Arguments::operand(const std::string& what) const {
  if (operands_.empty()) fail(fmt::format("'lifc {}' needs {}", command_, what));
  if (operands_.size() > 1) fail(fmt::format("unexpected argument {}", quote(operands_[1])));
  return operands_.front();
}

void Arguments::require_no_operand() const {
  if (!operands_.empty()) fail(fmt::format("unexpected argument {}", quote(operands_[0])));
}

std::optional<std::string> Arguments::text(const std::string& name) const {
  return has(name) ? std::optional(values_.at(name)) : std::nullopt;
}

const std::string& Arguments::required(const std::string& name) const {
  if (!has(name)) fail(fmt::format("'lifc {}' needs --{}", command_, name));
  return values_.at(name);
}

std::optional<std::size_t> Arguments::count(const std::string& name, std::size_t least,
                                            std::size_t most) const {
  if (!has(name)) return std::nullopt;
  const auto value = parse_whole<std::size_t>(values_.at(name));
  if (value && least <= *value && *value <= most) return value;
  throw Error(fmt::format("--{} cannot be {}", name, quote(values_.at(name))),
              most >> 62 != 0 ? fmt::format("give a whole number of at least {}", least)
                              : fmt::format("give a whole number from {} to {}", least, most));
}

std::optional<double> Arguments::number(const std::string& name) const {
  return has(name) ? std::optional(parse_number(name, values_.at(name))) : std::nullopt;
}

double parse_number(const std::string& name, const std::string& text) {
  const auto value = parse_whole<double>(text);
  if (value && std::isfinite(*value)) return *value;
  throw Error(fmt::format("--{} cannot be {}", name, quote(text)),
              "give a number such as 0.5 or 1e-4");
}

std::string describe(const std::vector<OptionGroup>& groups) {
  std::ostringstream stream;
  stream << to_boost(groups);
  return stream.str();
}

}  // namespace lifc::cli
