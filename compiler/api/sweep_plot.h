#pragma once

#include <optional>
#include <string>
#include <vector>

#include "compiler/verify/sweep.h"

namespace lifc::api {

struct Width {
  /// Absent for the program as it was compiled.
  std::optional<int> bits;
  std::size_t memory_bytes = 0;
  std::vector<SweepPoint> points;
};

/// Draws accuracy or R² against memory and estimated energy, as SVG.
std::string plot(const std::vector<Width>& widths);

}  // namespace lifc::api
