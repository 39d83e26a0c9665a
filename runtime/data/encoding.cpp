#include "runtime/data/encoding.h"

#include <cmath>

#include "runtime/base/random.h"

namespace lifc::data {

void encode_rate(std::span<const float> values, std::uint64_t seed, std::size_t index,
                 std::span<float> raster) {
  // Mixing twice keeps neighbouring seeds and indices from sharing a stream.
  Random random(Random(Random(seed).bits() + index).bits());
  for (std::size_t start = 0; start < raster.size(); start += values.size()) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      raster[start + i] = static_cast<float>(random.chance(values[i]));
    }
  }
}

void encode_latency(std::span<const float> values, std::span<float> raster) {
  const std::size_t last_step = raster.size() / values.size() - 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] == 0) continue;
    const double step = std::round((1.0 - values[i]) * static_cast<double>(last_step));
    raster[static_cast<std::size_t>(step) * values.size() + i] = 1;
  }
}

}  // namespace lifc::data
