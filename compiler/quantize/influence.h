#pragma once

#include <span>
#include <vector>

#include "models/network/network.h"

namespace lifc {

/// Adds to each target's entry the squares of what sources of the magnitudes `peaks` send it.
void add_squared_drives(const Weights<float>& weights, std::span<const double> peaks,
                        std::vector<double>& squares);

/// Returns how much one unit of each input moves the neurons that read it, relative to all that
/// inputs of the magnitudes `peaks` do to them.
std::vector<double> input_influence(const Network& network, const std::vector<double>& peaks);

}  // namespace lifc
