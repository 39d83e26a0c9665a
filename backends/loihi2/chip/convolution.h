#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "runtime/program/program.h"

// Lava's Conv pads both ends alike, derives its output size, flips its kernel, and orders neurons
// by row, column, channel.

namespace lifc::loihi2 {

/// Returns why Lava's Conv cannot compute this geometry, or an empty string.
std::string convolution_obstacle(const ConvGeometry& geometry);

/// Returns the same convolution with zero taps added so that Lava derives its output size. The
/// kernels are flipped and ordered [out][row][column][in]. Requires that there is no obstacle.
ConvWeights<std::int16_t> lava_convolution(const ConvWeights<std::int16_t>& conv);

/// For each population (or `from_input(k)`) that a convolution touches: its neurons in Lava's
/// order.
using Layouts = std::map<std::size_t, std::vector<std::int32_t>>;

/// Throws if two convolutions need different orders of one population.
Layouts lava_layouts(const Program& program);

}  // namespace lifc::loihi2
