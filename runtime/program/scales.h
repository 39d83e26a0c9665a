#pragma once

#include <algorithm>
#include <vector>

#include "runtime/program/vocabulary.h"

namespace lifc {

/// Returns what one integer of each of an output's values is worth, in the model's units. If all
/// are worth the same, it returns that alone.
inline std::vector<double> output_scales(const Tap& tap, Decoder decoder) {
  if (tap.spiking && !reads_potentials(decoder)) return {1};
  std::vector<double> scales(tap.size);
  for (const TapPart& part : tap.parts) {
    for (std::size_t k = 0; k < part.positions.size(); ++k)
      scales[part.positions[k]] += part.gain[k];
  }
  if (std::ranges::min(scales) == std::ranges::max(scales)) scales.resize(1);
  return scales;
}

}  // namespace lifc
