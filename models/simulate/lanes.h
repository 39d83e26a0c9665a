#pragma once

#include <algorithm>
#include <bit>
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

/// A constant per neuron. To spare the cache, one that all share is stored for a single vector.
class Parameter {
 public:
  struct View {
    const float* values;
    std::size_t mask;

    /// Returns the vector that starts at neuron i.
    const float* operator+(std::size_t i) const { return values + (i & mask); }
  };

  Parameter() = default;
  explicit Parameter(const std::vector<float>& values) : lanes_(to_floats(values, values.back())) {
    const auto is_first = [&](float value) {
      return std::bit_cast<std::uint32_t>(value) == std::bit_cast<std::uint32_t>(values[0]);
    };
    if (!std::ranges::all_of(values, is_first)) return;
    lanes_ = Floats(float_lanes, values[0]);
    mask_ = 0;
  }

  View view() const { return {lanes_.data(), mask_}; }

 private:
  Floats lanes_;
  std::size_t mask_ = ~std::size_t{0};
};

}  // namespace lifc::simulate
