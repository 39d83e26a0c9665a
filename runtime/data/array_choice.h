#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "runtime/data/array_reader.h"

namespace lifc::data {

/// One of the arrays in a file that may hold several.
struct Candidate {
  std::string name;
  Shape shape;
  bool readable = true;
  /// Whether it is recordings of events, whose number is its shape.
  bool events = false;
};

/// Returns the index of the array that the request names, or else of the only one that can serve
/// it. Otherwise the error lists them.
std::size_t choose_array(const ArrayRequest& request, std::span<const Candidate> candidates);

/// Returns `text` with its ASCII letters in lower case.
std::string lower_case(std::string_view text);

/// Orders names that differ in their last number by that number, and others by their text.
bool in_natural_order(std::string_view a, std::string_view b);

/// Returns a name without the digits at its end.
std::string_view without_number(std::string_view name);

/// Whether an array or column of this name is, by custom, the labels.
bool is_label_name(std::string_view name);

}  // namespace lifc::data
