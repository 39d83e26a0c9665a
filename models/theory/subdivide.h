#pragma once

#include <functional>
#include <vector>

#include "models/theory/cell.h"
#include "models/theory/history.h"

namespace lifc::theory {

struct Subdivision {
  /// Skips the last populations, if they cannot cut a cell. Their messages are then not recorded.
  bool cuts_only = false;
  /// Called, perhaps repeatedly, with each line that divides a cell or runs along one.
  std::function<void(const Line&)> on_line;
  /// Called with each final cell, while the history holds the messages that all its points cause.
  std::function<void(const Cell&)> on_cell;
};

/// Simulates the network on whole cells at once, and splits a cell wherever a threshold runs
/// through it. Doubles with error bounds settle most comparisons, and exact arithmetic the rest.
void subdivide(History& history, const std::vector<Cell>& cells, const Subdivision& subdivision);

}  // namespace lifc::theory
