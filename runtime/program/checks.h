#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/program/vocabulary.h"
#include "runtime/program/weights.h"

// The structural checks that the validation of a Program and of a Network share. Each returns what
// is wrong, or an empty string.

namespace lifc {

std::string geometry_fault(const ConvGeometry& geometry);

/// Defined for float and std::int16_t.
template <class T>
std::string weights_fault(const Weights<T>& weights, std::size_t targets, std::size_t sources);

std::string tap_fault(const Tap& tap, const std::vector<std::size_t>& population_sizes);

}  // namespace lifc
