#include "runtime/data/csv_cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

#include "runtime/base/limits.h"
#include "runtime/data/array_choice.h"

namespace lifc::data {
namespace {

constexpr std::string_view no_break_space = "\xc2\xa0";
constexpr std::string_view minus_sign = "\xe2\x88\x92";

bool is_blank(char c) { return c == ' ' || c == '\t'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (is_blank(text.front()) || text.starts_with(no_break_space))) {
    text.remove_prefix(is_blank(text.front()) ? 1 : no_break_space.size());
  }
  while (!text.empty() && (is_blank(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_blank(text.back()) ? 1 : no_break_space.size());
  }
  return text;
}

/// Whether it is like "#NV", "#DIV/0!" or the "####" of a narrow column.
bool is_error(std::string_view cell) {
  return cell.size() > 1 && cell[0] == '#' && !is_digit(cell[1]) &&
         std::ranges::none_of(cell, [](char c) { return is_blank(c) || (c >= 'a' && c <= 'z'); });
}

bool is_missing(std::string_view cell) {
  constexpr std::array<std::string_view, 8> signs = {"na",   "n/a", "<na>",    "null",
                                                     "none", "nil", "missing", "#n/a"};
  return is_error(cell) || std::ranges::find(signs, lower_case(cell)) != signs.end();
}

std::optional<double> parse_plain(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Whether `digits` is like "12,345,678".
bool is_grouped(std::string_view digits, char group) {
  if (digits.size() % 4 == 0 || digits[0] == '0') return false;
  for (std::size_t i = 0; i < digits.size(); ++i) {
    if ((digits.size() - i) % 4 == 0 ? digits[i] != group : !is_digit(digits[i])) return false;
  }
  return true;
}

}  // namespace

void split_cells(std::string_view line, char separator, Cells& cells) {
  const auto separates = [&](char c) { return separator == ' ' ? is_blank(c) : c == separator; };
  cells.clear();
  for (std::size_t end = 0; end < line.size() && cells.size() <= limits::neurons; ++end) {
    while (end < line.size() && (line[end] == ' ' || (separator == ' ' && line[end] == '\t'))) {
      ++end;
    }
    const std::size_t start = end;
    const bool quoted = end < line.size() && line[end] == '"';
    for (bool open = false; end < line.size() && (open || !separates(line[end])); ++end) {
      if (quoted && line[end] == '"') open = !open;
    }
    std::string_view cell = trimmed(line.substr(start, end - start));
    if (quoted && cell.size() >= 2 && cell.ends_with('"')) {
      cell = trimmed(cell.substr(1, cell.size() - 2));
    }
    cells.push_back(cell);
  }
  if (cells.size() > limits::neurons) return;
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

bool is_comment(std::string_view line, char separator, std::size_t width) {
  line = trimmed(line);
  if (!line.starts_with('#')) return false;
  if (line.size() == 1 || is_blank(line[1])) return true;
  if (is_digit(line[1])) return false;
  Cells cells;
  split_cells(line, separator, cells);
  if (cells.size() == width && std::ranges::all_of(cells, is_missing)) return false;
  // Spaces also part the words of a remark.
  return (separator == ' ' && cells.size() != width) || std::ranges::none_of(cells, is_number);
}

std::optional<double> parse_number(std::string_view cell, char mark) {
  if (mark == '.' || cell.find('.') == cell.npos) {
    if (const auto value = parse_plain(cell)) return value;
  }
  std::string text = lower_case(cell);
  if (text == "true" || text == "false") return text == "true" ? 1 : 0;
  if (text.starts_with(minus_sign)) text.erase(0, minus_sign.size() - 1).front() = '-';
  if (text.starts_with('+') && !text.starts_with("+-")) text.erase(0, 1);

  const char group = mark == '.' ? ',' : '.';
  const std::size_t last_group = text.rfind(group);
  if (last_group != text.npos) {
    const std::size_t start = text.starts_with('-') ? 1 : 0;
    const std::size_t end = std::min(text.find(mark), text.size());
    if (last_group > end || !is_grouped(std::string_view(text).substr(start, end - start), group)) {
      return std::nullopt;
    }
    std::erase(text, group);
  }
  std::ranges::replace(text, ',', '.');
  return parse_plain(text);
}

bool is_number(std::string_view cell) { return parse_number(cell, '.') || parse_number(cell, ','); }

bool is_word(std::string_view cell) {
  const bool starts_as_number =
      cell.find_first_of("0123456789+-.,?") == (cell.starts_with('(') ? 1 : 0);
  return !cell.empty() && !starts_as_number && !is_missing(cell) && !is_number(cell);
}

}  // namespace lifc::data
