#include "runtime/data/csv_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
#include "runtime/data/array_choice.h"

namespace lifc::data {
namespace {

using Indices = std::vector<std::size_t>;

enum class Purpose { values, label, other };

bool is_named(const CsvColumn& column, std::string_view lower_name) {
  return std::ranges::any_of(column.names,
                             [&](const auto& name) { return lower_case(name) == lower_name; });
}

bool is_index(const CsvTable& table, std::size_t i) {
  constexpr std::array<std::string_view, 9> names = {
      "index", "idx", "id", "row", "sample", "sample_id", "file", "filename", "unnamed: 0"};
  const CsvColumn& column = table.columns[i];
  return (i == 0 && is_named(column, "")) ||
         std::ranges::any_of(names, [&](std::string_view name) { return is_named(column, name); });
}

/// Names and dates may look like damaged numbers, so such columns go only if the rest then fits.
void leave_out_text(const CsvTable& table, const ArrayRequest& request,
                    std::vector<Purpose>& purposes) {
  const auto fits = [&](const std::vector<Purpose>& chosen) {
    const auto count = static_cast<std::size_t>(std::ranges::count(chosen, Purpose::values));
    return request.fits({1, count});
  };
  std::vector<Purpose> fewer = purposes;
  for (std::size_t i = 0; i < fewer.size(); ++i) {
    const CsvColumn& column = table.columns[i];
    if (fewer[i] == Purpose::values && 2 * column.numbers < column.rows) fewer[i] = Purpose::other;
  }
  if (request.fits && !fits(purposes) && fits(fewer)) purposes = fewer;
}

std::vector<Purpose> purposes_of(const CsvTable& table) {
  // Beside a column "x", "y" is a coordinate.
  const bool coordinates =
      std::ranges::any_of(table.columns, [](const CsvColumn& c) { return is_named(c, "x"); });
  std::vector<Purpose> purposes(table.columns.size(), Purpose::values);
  for (std::size_t i = 0; i < purposes.size(); ++i) {
    const CsvColumn& column = table.columns[i];
    if (std::ranges::any_of(column.names, is_label_name) &&
        !(coordinates && is_named(column, "y"))) {
      purposes[i] = Purpose::label;
    } else if (is_index(table, i) || 2 * column.words > column.rows || column.all_empty) {
      purposes[i] = Purpose::other;
    }
  }
  return purposes;
}

std::string listing(const CsvTable& table, const Indices& indices) {
  constexpr std::size_t most_listed = 6;
  std::vector<std::string> entries;
  for (const std::size_t i : std::span(indices).first(std::min(indices.size(), most_listed))) {
    const auto& names = table.columns[i].names;
    entries.push_back(names.empty() || names[0].empty()
                          ? std::to_string(i + 1)
                          : fmt::format("{} ({})", i + 1, quote(names[0].substr(0, 40))));
  }
  return fmt::format("column{} {}{}", indices.size() == 1 ? "" : "s", fmt::join(entries, ", "),
                     indices.size() > most_listed ? " and more" : "");
}

/// Returns 0 unless all of `text` is a whole number.
std::size_t position_of(std::string_view text) {
  std::size_t value = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), value).ptr;
  return end == text.data() + text.size() ? value : 0;
}

Indices requested_columns(const CsvTable& table, const ArrayRequest& request,
                          const std::string& file) {
  Indices named;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    if (is_named(table.columns[i], lower_case(request.array))) named.push_back(i);
  }
  if (!named.empty()) return named;

  const std::string_view text = request.array;
  const std::size_t colon = text.find(':');
  const std::size_t first = position_of(text.substr(0, colon));
  const std::size_t last = colon == text.npos ? first : position_of(text.substr(colon + 1));
  if (first == 0 || last < first || last > table.columns.size()) {
    throw Error(fmt::format("{} has no column {}", file, quote(text)),
                fmt::format("give {} a column's name, or a range within 1:{}", request.option(),
                            table.columns.size()));
  }
  Indices range(last - first + 1);
  std::iota(range.begin(), range.end(), first - 1);
  return range;
}

std::string input_help(const CsvTable& table, const ArrayRequest& request, const Indices& chosen,
                       const Indices& left_out) {
  const std::size_t width = table.columns.size();
  if (!left_out.empty()) {
    return fmt::format("that is without {}; choose the columns with {} FIRST:LAST",
                       listing(table, left_out), option("input-array"));
  }
  if (width > 1 && request.fits && request.fits({1, chosen.size() - 1})) {
    return fmt::format(
        "there is one column too many; if it is a label or an index, name it 'label' or 'index' in "
        "a header row, or pass {} 2:{} or 1:{}",
        option("input-array"), width, width - 1);
  }
  return fmt::format(
      "put one sample on each line, or choose the columns with {} FIRST:LAST; sequences need npy, "
      "npz or HDF5",
      option("input-array"));
}

}  // namespace

Indices choose_columns(const CsvTable& table, const ArrayRequest& request, ArrayInfo& info) {
  if (!request.array.empty()) {
    info.shape_help = fmt::format("check the columns given to {}", request.option());
    return requested_columns(table, request, info.name);
  }
  std::vector<Purpose> purposes = purposes_of(table);
  if (request.role == Role::inputs) leave_out_text(table, request, purposes);
  Indices values;
  Indices labels;
  Indices left_out;
  for (std::size_t i = 0; i < purposes.size(); ++i) {
    (purposes[i] == Purpose::values ? values : left_out).push_back(i);
    if (purposes[i] == Purpose::label) labels.push_back(i);
  }
  const std::string choose =
      fmt::format("choose the {} by name or position with {}",
                  request.role == Role::labels ? "column" : "columns", request.option());
  if (request.role == Role::labels && labels.size() == 1) return labels;
  if (request.role == Role::truth && !labels.empty()) return labels;
  if (request.role == Role::labels && !labels.empty()) {
    throw Error(fmt::format("{} of {} could each be the labels", listing(table, labels), info.name),
                choose);
  }
  if (values.empty()) {
    throw Error(
        fmt::format("{} has only labels, indices or text: {}", info.name, listing(table, left_out)),
        "check that it is the right file, or " + choose);
  }
  if (request.role == Role::labels) {
    info.shape_help = "name the column 'label' in a header row, or " + choose;
    return values;
  }
  if (request.role == Role::truth) return values;
  info.shape_help = input_help(table, request, values, left_out);
  if (!left_out.empty()) {
    info.notes.push_back(
        fmt::format("the input from {} is without {}", info.name, listing(table, left_out)));
  }
  return values;
}

}  // namespace lifc::data
