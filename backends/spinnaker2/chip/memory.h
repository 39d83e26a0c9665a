#pragma once

#include <cstddef>

#include "backends/target/target.h"

namespace lifc::spinnaker2 {

/// Returns exactly the bytes of the core's table, state and buffers.
std::size_t memory_needed(const Program& program, const CoreLoad& load);

/// The output channels of a convolution in which consecutive neurons lie.
struct ChannelRange {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// Requires at least one neuron.
ChannelRange channels_of(const ConvGeometry& geometry, std::size_t first_neuron,
                         std::size_t neurons);

}  // namespace lifc::spinnaker2
