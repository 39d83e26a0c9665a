#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/data/csv_cells.h"

// Recognises rows of numbers that are not samples.

namespace lifc::data {

/// Whether a row's numbers are in order, as wavelengths or years are, and plainly of another kind
/// than those `below`, which have as many cells.
bool looks_like_axis(const Cells& cells, std::span<const Cells> below);

/// Whether a cell names a summary, as "Total" does.
bool names_summary(std::string_view cell);

/// Finds a last row that sums or averages the others, whatever it is called.
class SummaryCheck {
 public:
  explicit SummaryCheck(std::size_t columns) : sums_(columns), squares_(columns) {}

  void add(std::span<const double> row);
  /// Whether the row matches so closely that chance is ruled out. `cells` show how it is rounded.
  bool summarises(std::span<const double> row, const Cells& cells, char mark) const;

 private:
  std::vector<double> sums_;
  std::vector<double> squares_;
  std::size_t rows_ = 0;
};

}  // namespace lifc::data
