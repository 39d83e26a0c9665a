#include <fmt/format.h>

#include <algorithm>

#include "runtime/base/error.h"
#include "runtime/base/text.h"
#include "runtime/data/csv_cells.h"
#include "runtime/data/csv_columns.h"
#include "runtime/data/csv_strays.h"
#include "runtime/data/csv_table.h"
#include "runtime/data/formats.h"
#include "runtime/data/text_lines.h"

namespace lifc::data {
namespace {

/// Gives the rows of data, all of the table's width.
class Rows {
 public:
  Rows(const std::filesystem::path& path, const CsvTable& table)
      : lines_(path),
        separator_(table.separator),
        first_line_(table.first_line),
        width_(table.columns.size()) {}

  const std::string& name() const { return lines_.name(); }
  std::string_view cell(std::size_t column) const { return cells_[column]; }

  std::size_t line() const { return lines_.number(); }

  std::string place(std::size_t column) const {
    return fmt::format("line {}, column {} of {}", lines_.number(), column + 1, name());
  }

  bool next() {
    while (lines_.next()) {
      if (lines_.number() < first_line_ || is_comment(lines_.text(), separator_, width_)) continue;
      split_cells(lines_.text(), separator_, cells_);
      if (cells_.size() == width_) return true;
      if (cells_.empty()) continue;
      throw Error(fmt::format("line {} of {} has {}, but most have {}", lines_.number(), name(),
                              counted(cells_.size(), "value"), width_),
                  separator_ == ',' && cells_.size() > width_
                      ? "correct the line; with decimal commas, separate the values by semicolons"
                      : "fill in the missing values, or delete the line if it is not a sample");
    }
    return false;
  }

 private:
  TextLines lines_;
  char separator_;
  std::size_t first_line_;
  std::size_t width_;
  Cells cells_;
};

/// Learns a file's decimal mark from the first number that only one mark explains.
class MarkFinder {
 public:
  explicit MarkFinder(char separator) : separator_(separator) {}

  void look_at(const Rows& rows, const std::vector<std::size_t>& columns) {
    for (std::size_t i = 0; mark_ == 0 && i < columns.size(); ++i) {
      const std::string_view cell = rows.cell(columns[i]);
      if (cell.find_first_of(".,") == cell.npos) continue;
      const bool point = parse_number(cell, '.').has_value();
      const bool comma = parse_number(cell, ',').has_value();
      // Only where semicolons separate the values might "1.234" be a thousand and more.
      if (point != comma || (point && separator_ != ';' && cell.find(',') == cell.npos)) {
        mark_ = point ? '.' : ',';
      } else if (point && doubt_.empty()) {
        doubt_ = fmt::format("{} is {}", rows.place(columns[i]), quote(cell));
      }
    }
  }

  char mark() const {
    if (mark_ != 0) return mark_;
    if (doubt_.empty()) return '.';
    throw Error(doubt_ + ", and no value shows whether that mark starts decimals or thousands",
                "save the file without thousands separators, or with other than 3 decimals");
  }

 private:
  char separator_;
  char mark_ = 0;
  std::string doubt_;
};

/// Reads the file twice: once to count and check the rows, and then for their values.
class CsvReader final : public ArrayReader {
 public:
  CsvReader(const ArrayRequest& request, const CsvTable& table) : rows_(request.path, table) {
    info_.name = rows_.name();
    columns_ = choose_columns(table, request, info_);
    row_.resize(used_ = columns_.size());
    summary_ = SummaryCheck(columns_.size());
    if (request.role == Role::inputs) refuse_split_decimals(request, table);
    if (table.numbered_header) {
      info_.notes.push_back(
          fmt::format("the row 0, 1, 2, ... in {} is read as a header", info_.name));
    }

    MarkFinder finder(table.separator);
    std::size_t count = 0;
    const std::vector<std::size_t> names = name_columns(table);
    for (Rows rows(request.path, table); rows.next(); ++count) {
      finder.look_at(rows, columns_);
      for (const std::size_t column : names) {
        if (names_summary(rows.cell(column)))
          fail_on_summary(rows, "is called " + quote(rows.cell(column)));
      }
    }
    mark_ = finder.mark();
    info_.shape = {count, columns_.size()};
  }

  void read(std::span<double> values) override {
    for (double& value : values) {
      if (used_ == row_.size()) read_row();
      value = row_[used_++];
    }
  }

 private:
  /// Returns the columns in which a row could be called a total: the first two, unless they are
  /// read.
  std::vector<std::size_t> name_columns(const CsvTable& table) const {
    std::vector<std::size_t> names;
    for (std::size_t i = 0; i < std::min<std::size_t>(table.columns.size(), 2); ++i) {
      if (std::ranges::count(columns_, i) == 0) names.push_back(i);
    }
    return names;
  }

  [[noreturn]] static void fail_on_summary(const Rows& rows, const std::string& sign) {
    throw Error(fmt::format("line {} of {} {}, so it seems to be no sample", rows.line(),
                            rows.name(), sign),
                "delete the line; if it is a sample, rename it or move it up");
  }

  void read_row() {
    if (!rows_.next()) fail_as_damaged(info_.name, "it changed while it was read");
    for (std::size_t i = 0; i < row_.size(); ++i) {
      const std::optional<double> number = parse_number(rows_.cell(columns_[i]), mark_);
      if (!number) fail_on_cell(columns_[i]);
      row_[i] = *number;
    }
    used_ = 0;
    if (++rows_read_ < info_.shape[0]) return summary_.add(row_);
    Cells cells;
    for (const std::size_t column : columns_) cells.push_back(rows_.cell(column));
    if (summary_.summarises(row_, cells, mark_))
      fail_on_summary(rows_, "is the sum or the mean of the rows above it");
  }

  /// One column of decimal commas looks like two columns of whole numbers, which a network with
  /// one input would take for sequences.
  void refuse_split_decimals(const ArrayRequest& request, const CsvTable& table) const {
    const auto& columns = table.columns;
    if (table.separator != ',' || columns_.size() != 2 || columns.size() != 2) return;
    if (!columns[0].names.empty() || !columns[0].all_whole || !columns[1].all_whole) return;
    if (!request.fits || !request.fits({1, 1})) return;
    throw Error(
        fmt::format("the comma in line {} of {} may be a decimal comma or separate two steps",
                    table.first_line, info_.name),
        "write decimals with a point, or name both columns in a header row");
  }

  [[noreturn]] void fail_on_cell(std::size_t column) const {
    const std::string_view cell = rows_.cell(column);
    if (cell.empty()) {
      throw Error(rows_.place(column) + " is empty", "fill in the value, or delete the line");
    }
    const std::string start =
        fmt::format("{} is {}", rows_.place(column), quote(cell.substr(0, 40)));
    if (is_number(cell)) {
      throw Error(fmt::format("{}, but other values have a decimal {}", start,
                              mark_ == '.' ? "point" : "comma"),
                  "use one decimal mark throughout");
    }
    throw Error(start + ", which is not a number",
                "write a plain number, without a unit, or delete the line if it is not a sample");
  }

  Rows rows_;
  std::vector<std::size_t> columns_;
  std::vector<double> row_;
  SummaryCheck summary_{0};
  std::size_t rows_read_ = 0;
  /// Values of the present row that were given.
  std::size_t used_ = 0;
  char mark_ = '.';
};

}  // namespace

std::unique_ptr<ArrayReader> open_csv(const ArrayRequest& request) {
  return std::make_unique<CsvReader>(request, find_csv_table(request.path));
}

}  // namespace lifc::data
