#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "models/simulate/lanes.h"
#include "models/simulate/layouts.h"

namespace lifc::simulate {

/// Room that a thread keeps between calls.
struct Scratch {
  std::vector<std::uint32_t> active;
  std::vector<std::size_t> active_counts;
  /// Zero between calls.
  Floats sums;
};

/// Adds the weighted messages to `drive`, which is padded and aligned. Each target adds its
/// products in ascending order of source: straight onto its drive, or for a convolution from zero
/// first.
void add_messages(const Layout& layout, std::span<const float> messages, float* drive,
                  Scratch& scratch);

/// Does the same for `count` samples' consecutive messages and drives, with each tile of weights
/// fetched once for all of them.
void add_samples(const DenseTiles& tiles, const float* messages, std::size_t count, float* drives,
                 Scratch& scratch);

}  // namespace lifc::simulate
