#pragma once

#include <cstddef>
#include <optional>

#include "models/network/network.h"
#include "runtime/base/samples.h"
#include "runtime/program/program.h"

namespace lifc {

inline constexpr RealRange unit_range{0, 1};

/// Chooses input k's integer levels, with at most `bits` bits of magnitude. Data that lies on a
/// grid (spikes, counts, pixels over 255) keeps that grid, and so is exact. Other data gets a scale
/// per channel if one scale would be much worse, unless there is a `range` for all. Without data or
/// a range, the input is taken to lie from 0 to 1. The network is in canonical form, and the data
/// holds only that input.
Input choose_input_levels(const Network& network, std::size_t k, const Samples<float>* calibration,
                          std::optional<RealRange> range, int bits);

/// Returns whether the input has one scale, and the samples lie on its levels.
bool is_exact(const Input& input, const Samples<float>& samples);

}  // namespace lifc
