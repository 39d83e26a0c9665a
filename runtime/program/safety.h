#pragma once

#include <optional>

namespace lifc {

/// What is known about overflow in one population.
struct Safety {
  /// Whether no input within the program's range can overflow it.
  bool proven = false;
  /// Without a proof: how many times the extreme on the calibration data fits in its bound, or 0 if
  /// that data overflows it. Absent if no such data was given, or none of it moves the population.
  std::optional<double> headroom;

  bool operator==(const Safety&) const = default;
};

}  // namespace lifc
