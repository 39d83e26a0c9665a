#include "runtime/data/csv_strays.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string>

#include "runtime/data/array_choice.h"

namespace lifc::data {
namespace {

/// Fewer rows say little about what is usual.
constexpr std::size_t fewest_rows = 3;

std::vector<double> numbers_of(const Cells& cells, const Cells& where) {
  std::vector<double> numbers;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    auto number = parse_number(cells[i], '.');
    if (!number) number = parse_number(cells[i], ',');
    if (number && is_number(where[i])) numbers.push_back(*number);
  }
  return numbers;
}

bool is_ordered(const std::vector<double>& numbers) {
  return std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end() ||
         std::ranges::adjacent_find(numbers, std::less_equal()) == numbers.end();
}

bool is_evenly_spaced(const std::vector<double>& numbers) {
  const double gap = numbers[1] - numbers[0];
  return std::ranges::adjacent_find(numbers, [&](double a, double b) {
           return !(std::abs(b - a - gap) <= 0.02 * std::abs(gap));
         }) == numbers.end();
}

bool all_whole(const std::vector<double>& numbers) {
  return std::ranges::all_of(numbers, [](double x) { return x == std::floor(x); });
}

/// Returns half a unit of a cell's last digit.
double rounding_of(std::string_view cell, double value, char mark) {
  if (cell.find_first_of("eE") != cell.npos) return 1e-4 * std::abs(value);
  const std::size_t decimals = cell.size() - std::min(cell.find(mark), cell.size() - 1) - 1;
  return 0.5 * std::pow(0.1, decimals);
}

}  // namespace

bool looks_like_axis(const Cells& cells, std::span<const Cells> below) {
  const std::vector<double> axis = numbers_of(cells, cells);
  if (axis.size() < 2 || below.size() < fewest_rows || !is_ordered(axis)) return false;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  bool any_alike = false;
  bool any_whole = false;
  for (const Cells& row : below) {
    const std::vector<double> numbers = numbers_of(row, cells);
    if (numbers.size() != axis.size()) continue;
    low = std::min(low, std::ranges::min(numbers));
    high = std::max(high, std::ranges::max(numbers));
    any_alike = any_alike || (is_ordered(numbers) && is_evenly_spaced(numbers));
    any_whole = any_whole || all_whole(numbers);
  }
  if (low > high) return false;
  const double margin = 4 * std::max({high - low, std::abs(low), std::abs(high), 1.0});
  const auto far =
      std::ranges::count_if(axis, [&](double x) { return x < low - margin || x > high + margin; });
  if (2 * far > std::ssize(axis)) return true;
  if (axis.size() < 3 || any_alike) return false;
  if (all_whole(axis) && !any_whole && axis.size() > 3) return true;
  return is_evenly_spaced(axis) &&
         (axis.size() >= 6 || (all_whole(axis) && std::ranges::min(axis) >= 100));
}

bool names_summary(std::string_view cell) {
  constexpr std::array<std::string_view, 18> words{
      "total",      "totals", "subtotal", "grand total", "sum",    "mean",
      "average",    "avg",    "median",   "std",         "summe",  "gesamt",
      "mittelwert", "somme",  "moyenne",  "totale",      "totaal", "suma"};
  if (cell.ends_with(':')) cell.remove_suffix(1);
  return cell.size() < 12 && std::ranges::count(words, lower_case(cell)) > 0;
}

void SummaryCheck::add(std::span<const double> row) {
  for (std::size_t i = 0; i < row.size(); ++i) {
    sums_[i] += row[i];
    squares_[i] += row[i] * row[i];
  }
  ++rows_;
}

bool SummaryCheck::summarises(std::span<const double> row, const Cells& cells, char mark) const {
  if (rows_ < fewest_rows) return false;
  const auto rows = static_cast<double>(rows_);
  return std::ranges::any_of(std::array{1.0, rows}, [&](double divisor) {
    double chance = 1;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const double mean = sums_[i] / rows;
      const double spread = std::sqrt(std::max(squares_[i] / rows - mean * mean, 0.0));
      // A spreadsheet sums what it holds, which may have more digits than it shows.
      const double tolerance =
          rounding_of(cells[i], row[i], mark) * (1 + 2 * std::sqrt(rows) / divisor) +
          1e-7 * std::abs(row[i]);
      const double miss = std::abs(row[i] - sums_[i] / divisor);
      if (!(miss <= tolerance)) return false;
      const double window = std::max(miss, rounding_of(cells[i], row[i], mark));
      // Sparse data is often as near to its mean as the rounding.
      if (row[i] != 0) chance *= std::min(window / std::max(spread, std::abs(row[i] - mean)), 1.0);
    }
    return chance < 1e-5;
  });
}

}  // namespace lifc::data
