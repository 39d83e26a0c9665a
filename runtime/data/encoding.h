#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace lifc::data {

// Both take values from 0 to 1, and set the spikes in a zeroed [steps][values.size()] raster.

/// A sample's spikes depend on the seed and on its `index` in the file, and on no other sample.
void encode_rate(std::span<const float> values, std::uint64_t seed, std::size_t index,
                 std::span<float> raster);

/// A value v above 0 fires once, at step round((1 - v) * (steps - 1)).
void encode_latency(std::span<const float> values, std::span<float> raster);

}  // namespace lifc::data
