#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"

namespace lifc {

struct InputRange {
  double low = 0;
  double high = 1;
};

/// Chooses the input's integer levels, with at most `bits` bits of magnitude. Data that lies on a
/// grid (spikes, counts, pixels over 255) keeps that grid, and so is exact. Without data or a
/// range, the input is taken to lie from 0 to 1.
Input choose_input_levels(const std::vector<std::size_t>& shape, const Samples<float>* calibration,
                          std::optional<InputRange> range, int bits);

}  // namespace lifc
