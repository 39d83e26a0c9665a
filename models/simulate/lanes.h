#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/engine/lanes.h"

namespace lifc::simulate {

/// Arrays with a value per neuron are padded to a multiple of the widest vector's lanes, so that no
/// kernel needs a remainder loop.
inline constexpr std::size_t float_lanes = 8;

constexpr std::size_t padded(std::size_t count) {
  return (count + float_lanes - 1) / float_lanes * float_lanes;
}

using Floats = engine::Lanes<float>;

inline Floats to_floats(const std::vector<float>& values, float filler = 0) {
  Floats lanes(padded(values.size()), filler);
  std::ranges::copy(values, lanes.begin());
  return lanes;
}

}  // namespace lifc::simulate
