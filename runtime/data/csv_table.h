#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace lifc::data {

struct CsvColumn {
  /// From each header row; none if the file has no header.
  std::vector<std::string> names;
  /// What the first rows hold in this column.
  bool all_empty = true;
  std::size_t rows = 0;
  std::size_t words = 0;
  std::size_t numbers = 0;
  bool all_whole = true;
};

/// What the first lines of a CSV file show about its table.
struct CsvTable {
  char separator = ',';
  /// The line of the first row of data.
  std::size_t first_line = 0;
  std::vector<CsvColumn> columns;
  /// Whether the header was recognised only because its numbers count the columns.
  bool numbered_header = false;
};

/// Finds the separator, and tells titles and headers from data. Throws where that is ambiguous.
CsvTable find_csv_table(const std::filesystem::path& path);

}  // namespace lifc::data
