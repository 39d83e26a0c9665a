#include "compiler/api/request.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "compiler/directory/compiled.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::api {
namespace {

template <class T>
std::optional<T> parse_whole(const std::string& text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc{} && stop == end ? std::optional(value) : std::nullopt;
}

[[noreturn]] void refuse(const Option& option, const std::string& text, const std::string& help) {
  throw Error(fmt::format("{} cannot be {}", option(), quote(text)), help);
}

}  // namespace

std::vector<std::string> items_of(const Setting& given, char separator) {
  std::vector<std::string> items;
  if (const auto* array = std::get_if<MemoryArray>(&given.value)) {
    for (const double value : read_array({}, *array).values)
      items.push_back(fmt::format("{}", value));
    return items;
  }
  items.emplace_back();
  for (const char c : std::get<std::string>(given.value)) {
    if (c == separator) {
      items.emplace_back();
    } else if (c != ' ' || !items.back().empty()) {
      items.back() += c;
    }
  }
  return items;
}

std::string Option::operator()() const { return option(name); }

const std::string& Request::operand(const std::string& what) const {
  if (operands.empty()) throw UsageError(fmt::format("'lifc {}' needs {}", command, what), "");
  if (operands.size() > 1) throw UsageError("unexpected argument " + quote(operands[1]), "");
  return operands.front();
}

void Request::require_no_operand() const {
  if (!operands.empty()) throw UsageError("unexpected argument " + quote(operands[0]), "");
}

bool Request::names_program() const {
  return program || Compiled::is_at(operand("a NIR model or a compiled directory"));
}

const Compiled& Request::compiled() const {
  if (!program)
    program =
        std::make_shared<const Compiled>(std::filesystem::path(operand("a compiled directory")));
  return *program;
}

const Setting* Request::find(const Option& option) const {
  const auto found = std::ranges::find(settings, option.name, &Setting::name);
  return found == settings.end() ? nullptr : &*found;
}

void Request::require(const Option& option) const {
  if (!has(option)) throw UsageError(fmt::format("'lifc {}' needs {}", command, option()), "");
}

std::optional<std::string> Request::text(const Option& option) const {
  const auto* text = has(option) ? std::get_if<std::string>(&find(option)->value) : nullptr;
  return text != nullptr ? std::optional(*text) : std::nullopt;
}

std::optional<Setting> Request::setting_for(const Option& option,
                                            const std::vector<std::string>& names,
                                            std::size_t k) const {
  std::optional<Setting> own;
  std::optional<Setting> common;
  for (Setting given : settings) {
    if (given.name != option.name) continue;
    auto* text = std::get_if<std::string>(&given.value);
    std::error_code ignored;
    if (text != nullptr && !given.input &&
        !(option.reads_file && std::filesystem::exists(*text, ignored))) {
      const auto named = std::ranges::find_if(
          names, [&](const auto& name) { return text->starts_with(name + "="); });
      if (const std::size_t end = named != names.end() ? named->size()
                                  : names.size() > 1   ? text->find('=')
                                                       : std::string::npos;
          end != std::string::npos) {
        given.input = text->substr(0, end);
        text->erase(0, end + 1);
      }
    }
    if (given.input && std::ranges::count(names, *given.input) == 0) {
      std::vector<std::string> choices(names.size());
      std::ranges::transform(names, choices.begin(), quote);
      throw Error(fmt::format("{} names the input {}, which the model lacks", option(),
                              quote(*given.input)),
                  fmt::format("choose among {}", fmt::join(choices, ", ")));
    }
    if (given.input && *given.input != names[k]) continue;
    std::optional<Setting>& place = given.input ? own : common;
    if (place) throw UsageError(option() + " is given twice", "");
    place = std::move(given);
  }
  return own ? own : common;
}

std::size_t Request::parse(const Count& option, const Setting& given) {
  const auto& text = std::get<std::string>(given.value);
  const auto value = parse_whole<std::size_t>(text);
  const auto [least, most] = option.counts;
  if (value && least <= *value && *value <= most) return *value;
  refuse(option, text,
         most == unlimited ? fmt::format("give a whole number of at least {}", least)
                           : fmt::format("give a whole number from {} to {}", least, most));
}

double Request::parse(const Number& option, const Setting& given) {
  return parse_number(option, std::get<std::string>(given.value));
}

std::string Request::parse(const Text& /*option*/, const Setting& given) {
  return std::get<std::string>(given.value);
}

RealRange Request::parse(const Span& option, const Setting& given) {
  const std::vector<std::string> ends = items_of(given, ':');
  if (ends.size() != 2)
    refuse(option, fmt::format("{}", fmt::join(ends, ":")), "give LOW:HIGH, such as -1:1");
  return {parse_number(option, ends[0]), parse_number(option, ends[1])};
}

std::vector<std::string> Request::parse(const Items& /*option*/, const Setting& given) {
  return items_of(given, ',');
}

NumberList Request::parse(const List& option, const Setting& given) {
  if (const auto* array = std::get_if<MemoryArray>(&given.value))
    return {read_array({}, *array), option()};
  const auto& text = std::get<std::string>(given.value);
  std::error_code ignored;
  if (option.value == "FILE" || std::filesystem::exists(text, ignored))
    return {read_array(text), quote(text)};
  if (text.find_first_not_of("0123456789+-.,eE") != std::string::npos) {
    throw Error(fmt::format("{} cannot be {}, and there is no such file", option(), quote(text)),
                "give numbers such as 1,0.5,2, or a file of them");
  }
  NumberList list{{}, quote(text)};
  for (const std::string& item : items_of(given, ','))
    list.values.push_back(parse_number(option, item));
  list.shape = {list.values.size()};
  return list;
}

DataSource Request::parse(const Data& /*option*/, const Setting& given) {
  if (const auto* array = std::get_if<MemoryArray>(&given.value)) return {{}, *array};
  return {std::get<std::string>(given.value)};
}

double parse_number(const Option& option, const std::string& text) {
  const auto value = parse_whole<double>(text);
  if (!value || !std::isfinite(*value)) refuse(option, text, "give a number such as 0.5 or 1e-4");
  return *value;
}

std::vector<std::size_t> whole_numbers(const Option& option,
                                       const std::vector<std::string>& items) {
  std::vector<std::size_t> numbers;
  for (const std::string& item : items) {
    const auto number = parse_whole<std::size_t>(item);
    if (!number)
      throw Error(fmt::format("{} cannot hold {}", option(), quote(item)),
                  "give whole numbers with commas between them");
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace lifc::api
