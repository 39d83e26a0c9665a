#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/data/array_reader.h"

namespace lifc::data {

/// What an array's axes mean to a network.
struct Layout {
  std::size_t count = 0;
  std::size_t steps = 0;
  /// Values in one step.
  std::size_t width = 0;
  bool constant = false;
  /// Whether a sequence may be shorter than `steps`.
  bool padded = false;
  std::vector<std::string> notes;
};

/// Whether `shape` is static samples or sequences for a network with the given input shape.
bool holds_samples(const Shape& shape, const Shape& input);

/// Matches an array to a network's input. The error says what was expected, and names the likely
/// slip: a missing sample axis, channels last, or time first or last.
Layout match_layout(const ArrayInfo& array, const DataOptions& options);

}  // namespace lifc::data
