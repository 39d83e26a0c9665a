#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "runtime/base/error.h"
#include "runtime/base/interval.h"
#include "runtime/data/array.h"

namespace lifc {
class Compiled;
}

namespace lifc::api {

inline constexpr std::size_t unlimited = std::size_t{1} << 62;
inline constexpr bool per_input = true;

/// A file, or a caller's array in its place.
struct DataSource {
  std::filesystem::path path;
  std::optional<MemoryArray> memory;
};

/// Numbers, and what messages call them.
struct NumberList : Array {
  std::string name;
};

struct Option {
  std::string_view name;
  /// What the help calls its value. Empty for a flag.
  std::string_view value;
  std::string_view help;
  /// Whether each of a model's inputs may have a value of its own.
  bool each_input = false;
  Interval<std::size_t> counts{1, unlimited};
  bool takes_arrays = false;
  bool reads_file = false;

  /// Returns it with the help that suits one command.
  constexpr Option described(std::string_view text) const {
    Option other = *this;
    other.help = text;
    return other;
  }
  /// Returns a mention, for messages.
  std::string operator()() const;
  bool operator==(const Option& other) const { return name == other.name; }
};

/// An option whose value is a T.
template <class T>
struct Typed : Option {
  static constexpr bool is_file = std::is_same_v<T, DataSource> || std::is_same_v<T, NumberList>;
  static constexpr bool is_array = std::is_class_v<T> && !std::is_same_v<T, std::string>;

  constexpr Typed(std::string_view called, std::string_view shown, std::string_view text,
                  bool for_each = false)
      : Option{called, shown, text, for_each, {1, unlimited}, is_array, is_file} {}
  constexpr Typed(std::string_view called, std::string_view shown, std::string_view text,
                  Interval<std::size_t> range)
      : Option{called, shown, text, false, range} {}
};

using Flag = Typed<bool>;
using Count = Typed<std::size_t>;
/// A finite one.
using Number = Typed<double>;
using Text = Typed<std::string>;
using Span = Typed<RealRange>;
/// Numbers with commas between them, each left as text.
using Items = Typed<std::vector<std::string>>;
/// Numbers with commas between them, or a file of them.
using List = Typed<NumberList>;
using Data = Typed<DataSource>;

/// An option as a caller gives it: as a flag, as text, or as an array.
struct Setting {
  std::string name;
  std::variant<std::monostate, std::string, MemoryArray> value;
  /// Which of a model's inputs it is for. Text can also say that, as NAME=VALUE.
  std::optional<std::string> input;
};

/// The options do not suit the command. `help` may be empty, and each way in adds where to look.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// What a command is asked to do. Every fault is an `Error` that names the option.
struct Request {
  /// Such as "analyze bound".
  std::string command;
  std::vector<std::string> operands;
  std::vector<Setting> settings;
  /// Takes the place of the operand.
  mutable std::shared_ptr<const Compiled> program;
  /// Whether the caller takes from the result what no output option sends to a file.
  bool in_memory = false;
  /// Gets the stage of long work, and if `total` is not 0 how far that is.
  std::function<void(std::string_view stage, std::size_t done, std::size_t total)> progress =
      [](auto...) {};

  /// Gets what the user must hear before the command goes on.
  std::function<void(const std::string&)> announce = [](const std::string& text) {
    std::fputs(text.c_str(), stderr);
  };

  /// Returns the one operand; `what` names it if it is missing.
  const std::string& operand(const std::string& what) const;
  void require_no_operand() const;
  /// Whether it is about a compiled program, and not a model.
  bool names_program() const;
  /// Opens the operand, unless there is a program.
  const Compiled& compiled() const;

  bool has(const Option& option) const { return find(option) != nullptr; }
  /// Returns the value as it was written, unless it is an array.
  std::optional<std::string> text(const Option& option) const;

  template <class T>
  std::optional<T> operator[](const Typed<T>& option) const {
    return has(option) ? std::optional(parse(option, *find(option))) : std::nullopt;
  }
  template <class T>
  T required(const Typed<T>& option) const {
    require(option);
    return parse(option, *find(option));
  }
  /// Returns a count within limits that depend on the request.
  std::optional<std::size_t> within(Count option, std::size_t least, std::size_t most) const {
    option.counts = {least, most};
    return (*this)[option];
  }
  /// Returns the value for input k of those with these names, or else the one for all.
  template <class T>
  std::optional<T> for_input(const Typed<T>& option, const std::vector<std::string>& names,
                             std::size_t k) const {
    const std::optional<Setting> own = setting_for(option, names, k);
    return own ? std::optional(parse(option, *own)) : std::nullopt;
  }
  /// Whether that value names no input.
  bool is_common(const Option& option, const std::vector<std::string>& names, std::size_t k) const {
    return !setting_for(option, names, k).value_or(Setting{}).input;
  }
  void require(const Option& option) const;

 private:
  const Setting* find(const Option& option) const;
  std::optional<Setting> setting_for(const Option& option, const std::vector<std::string>& names,
                                     std::size_t k) const;
  static std::size_t parse(const Count& option, const Setting& given);
  static double parse(const Number& option, const Setting& given);
  static std::string parse(const Text& option, const Setting& given);
  static RealRange parse(const Span& option, const Setting& given);
  static std::vector<std::string> parse(const Items& option, const Setting& given);
  static NumberList parse(const List& option, const Setting& given);
  static DataSource parse(const Data& option, const Setting& given);
};

// These parse a part of an option's value.
/// Returns text divided at a separator, or the numbers of an array as text.
std::vector<std::string> items_of(const Setting& given, char separator);
double parse_number(const Option& option, const std::string& text);
std::vector<std::size_t> whole_numbers(const Option& option, const std::vector<std::string>& items);

}  // namespace lifc::api
