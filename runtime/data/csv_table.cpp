#include "runtime/data/csv_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <span>

#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/data/csv_cells.h"
#include "runtime/data/csv_strays.h"
#include "runtime/data/text_lines.h"

namespace lifc::data {
namespace {

struct Line {
  std::size_t number = 0;
  std::string text;
  /// Until the table's form is known, any line that starts with '#'.
  bool comment = false;
  Cells cells;
};

/// Returns the first lines that are not blank, and of each run of comments only the last.
std::vector<Line> read_head(TextLines& lines) {
  constexpr std::size_t most_lines = 100;
  constexpr std::size_t enough_bytes = std::size_t{1} << 17;
  std::vector<Line> head;
  std::size_t bytes = 0;
  while (head.size() < most_lines && (bytes < enough_bytes || head.size() < 4) && lines.next()) {
    const std::string& text = lines.text();
    if (text.find_first_not_of(" \t,;|\"") == text.npos) continue;
    const std::size_t start = text.find_first_not_of(" \t");
    const bool comment =
        text[start] == '#' && std::isdigit(static_cast<unsigned char>(text[start + 1])) == 0;
    // With a space after its '#', a line is no row in any table.
    if (comment && !head.empty() && head.back().text.starts_with("# ")) head.pop_back();
    head.push_back({lines.number(), text, comment});
    bytes += text.size();
  }
  return head;
}

/// Returns the separator that leaves the most text within numbers: "1,5;2,5" is all numbers when
/// split at the semicolon, and not when split at the commas.
char find_separator(const std::vector<Line>& head) {
  char best = ',';
  std::size_t best_score = 0;
  Cells cells;
  for (const char separator : {',', ';', '\t', '|', ' '}) {
    std::size_t score = 0;
    for (const Line& line : head) {
      if (line.comment) continue;
      split_cells(line.text, separator, cells);
      // Unsplit, "1,5" is a number too, but only a separator in the line vouches for that reading.
      const bool present =
          separator == ' ' ? cells.size() > 1 : line.text.find(separator) != std::string::npos;
      if (!present && line.text.find(',') != std::string::npos && separator != ',') continue;
      // The spaces in a title such as "Run 12" are no evidence.
      if (separator == ' ' && 2 * std::ranges::count_if(cells, is_number) <= std::ssize(cells)) {
        continue;
      }
      for (const std::string_view cell : cells) score += is_number(cell) ? cell.size() : 0;
    }
    if (score > best_score) {
      best = separator;
      best_score = score;
    }
  }
  return best;
}

bool has_number(const Line& line) {
  return !line.comment && std::ranges::any_of(line.cells, is_number);
}

/// Returns the last line of the commonest width among those with numbers, or null.
const Line* typical_row(const std::vector<Line>& head) {
  std::map<std::size_t, std::size_t> counts;
  const Line* typical = nullptr;
  for (const Line& line : head) {
    if (!has_number(line)) continue;
    const std::size_t count = ++counts[line.cells.size()];
    if (typical == nullptr || count >= counts[typical->cells.size()]) typical = &line;
  }
  return typical;
}

/// Returns how many cells are numbers if they count up from `first`, and otherwise 0.
std::size_t counting_cells(const Cells& cells, std::size_t first) {
  std::size_t next = first;
  for (const std::string_view cell : cells) {
    if (is_number(cell) && cell != std::to_string(next++)) return 0;
  }
  return next - first;
}

bool is_whole(std::string_view cell) { return cell.find_first_not_of("-0123456789") == cell.npos; }

/// Whether the line is a header such as ",0,1,2" or "label,1,2,3": it counts the columns, and has
/// a name, or the empty corner of an index, where the rows have a number.
bool names_and_counts(const Cells& cells, const Cells& row) {
  if (counting_cells(cells, 0) == 0 && counting_cells(cells, 1) < 3) return false;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const bool corner = i == 0 && cells[i].empty() && !row[i].empty();
    if (corner || (is_word(cells[i]) && is_number(row[i]))) return true;
  }
  return false;
}

/// Whether a first line of 0, 1, 2 and so on is the header that pandas gives unnamed columns.
/// It is if the rows below are plainly of another kind. A short one among whole numbers is data.
bool is_numbered_header(std::span<const Line> lines, const std::string& name) {
  const Cells& cells = lines[0].cells;
  if (lines.size() < 2 || counting_cells(cells, 0) != cells.size()) return false;
  bool none_whole = true;
  double largest = 0;
  for (const Line& line : lines.subspan(1)) {
    if (line.comment) continue;
    for (const std::string_view cell : line.cells) {
      none_whole = none_whole && !is_whole(cell);
      largest = std::max(largest, parse_number(cell, '.').value_or(0));
    }
  }
  if (cells.size() < 3 && !none_whole) return false;
  if (cells.size() >= 3 && none_whole) return true;
  if (cells.size() >= 8 && 2 * largest < static_cast<double>(cells.size())) return true;
  throw Error(fmt::format("line {} of {} is {}: it may be column numbers or data", lines[0].number,
                          name, quote(lines[0].text.substr(0, 40))),
              "delete the line if it is a header; if it is data, put a row of names above it");
}

/// Whether a line above the data is a title or a header. A row with a damaged or missing value is
/// neither, so that it gives an error instead of being dropped.
bool is_preamble(const Line& line, const Cells& row) {
  if (line.comment || line.cells.empty()) return true;
  const bool full = line.cells.size() == row.size();
  if (!has_number(line)) return !full || std::ranges::any_of(line.cells, is_word);
  if (full) return names_and_counts(line.cells, row);
  return is_word(line.cells[0]) && !is_word(row[0]);
}

/// Whether the first line is a header of numbers, such as wavelengths. Only a name among them
/// settles that.
bool is_axis_header(std::span<const Line> lines, const Cells& row, const std::string& name) {
  std::vector<Cells> below;
  for (const Line& line : lines.subspan(1)) {
    if (!line.comment && line.cells.size() == row.size()) below.push_back(line.cells);
  }
  const Cells& cells = lines[0].cells;
  if (!looks_like_axis(cells, below)) return false;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i == 0 && cells[i].empty() ? !row[i].empty() : is_word(cells[i]) && is_number(row[i]))
      return true;
  }
  throw Error(
      fmt::format("line {} of {} is {}: unlike the rows below, it seems to be a header of numbers",
                  lines[0].number, name, quote(lines[0].text.substr(0, 40))),
      "delete the line if it is a header; if it is data, put a row of names above it");
}

void describe_columns(std::span<const Line> lines, std::vector<CsvColumn>& columns) {
  for (const Line& line : lines) {
    if (line.comment || line.cells.size() != columns.size()) continue;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      CsvColumn& column = columns[i];
      column.all_empty = column.all_empty && line.cells[i].empty();
      ++column.rows;
      column.words += is_word(line.cells[i]) ? 1 : 0;
      column.numbers += is_number(line.cells[i]) ? 1 : 0;
      column.all_whole = column.all_whole && is_whole(line.cells[i]);
    }
  }
}

}  // namespace

CsvTable find_csv_table(const std::filesystem::path& path) {
  TextLines lines(path);
  std::vector<Line> head = read_head(lines);
  CsvTable table{find_separator(head)};
  for (Line& line : head) {
    split_cells(line.text, table.separator, line.cells);
    if (line.cells.size() > limits::neurons) {
      throw Error(fmt::format("line {} of {} has more than the limit of {} columns", line.number,
                              lines.name(), limits::neurons),
                  "put one sample on each line");
    }
  }
  const Line* typical = typical_row(head);
  if (typical == nullptr) {
    throw Error(fmt::format("{} is text, but has no rows of numbers{}", lines.name(),
                            head.empty() ? ""
                                         : fmt::format(": line {} is {}", head.back().number,
                                                       quote(head.back().text.substr(0, 40)))),
                "give CSV with a sample on each line and classes as numbers, or npy, npz or IDX");
  }
  table.columns.resize(typical->cells.size());
  for (Line& line : head) {
    line.comment = line.comment && is_comment(line.text, table.separator, table.columns.size());
    // np.savetxt writes the header as a comment.
    if (line.comment)
      split_cells(std::string_view(line.text).substr(line.text.find('#') + 1), table.separator,
                  line.cells);
  }

  std::span<const Line> rest = head;
  const auto take_header = [&] {
    for (std::size_t i = 0; i < table.columns.size(); ++i) {
      table.columns[i].names.emplace_back(rest[0].cells[i]);
    }
  };
  for (; &rest[0] != typical && is_preamble(rest[0], typical->cells); rest = rest.subspan(1)) {
    // A header is wider than the rows if its last columns were left empty.
    const bool wider = rest[0].cells.size() > table.columns.size() && table.separator != ' ' &&
                       !rest[0].comment && has_number(rest[1]) && table.columns[0].names.empty();
    if (wider || rest[0].cells.size() == table.columns.size()) take_header();
  }
  if (table.columns[0].names.empty() && rest[0].cells.size() == table.columns.size()) {
    table.numbered_header = is_numbered_header(rest, lines.name());
    if (table.numbered_header || is_axis_header(rest, typical->cells, lines.name())) {
      take_header();
      rest = rest.subspan(1);
    }
  }
  table.first_line = rest[0].number;
  describe_columns(rest, table.columns);
  return table;
}

}  // namespace lifc::data
