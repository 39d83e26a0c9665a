#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace lifc::data {

using Cells = std::vector<std::string_view>;

/// Splits a line into cells without their quotes and padding, and drops empty cells at the end.
/// The separator ' ' stands for any run of spaces and tabs. Stops after `limits::neurons` + 1.
void split_cells(std::string_view line, char separator, Cells& cells);

/// Whether a line starts with '#' and is no row of a table of that width. A row may start with a
/// spreadsheet's error, in any language, or with a name such as "#12".
bool is_comment(std::string_view line, char separator, std::size_t width);

/// Parses a number, or true or false. `mark` is the decimal mark, '.' or ','; the other one may
/// group thousands.
std::optional<double> parse_number(std::string_view cell, char mark);

/// Whether the cell is a number with either decimal mark.
bool is_number(std::string_view cell);

/// Whether the cell is text, and neither a damaged number nor a sign for a missing one ("N/A").
bool is_word(std::string_view cell);

}  // namespace lifc::data
