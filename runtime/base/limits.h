#pragma once

#include <cstddef>
#include <optional>
#include <span>

/// Limits on what files may declare. Readers check them before they allocate.
namespace lifc::limits {

/// Neurons in one network, and values in one step of its input.
inline constexpr std::size_t neurons = std::size_t{1} << 24;
/// Stored weights in one network.
inline constexpr std::size_t weights = std::size_t{1} << 28;
/// Populations in one network, and nodes in one graph.
inline constexpr std::size_t inputs = 64;
inline constexpr std::size_t populations = 10'000;
/// Projections in one network, and edges in one graph.
inline constexpr std::size_t projections = 100'000;
/// Time steps of one sample, and the longest delay.
inline constexpr std::size_t steps = 1'000'000;
/// Values in one sample, and in the record of one sample, over all its steps.
inline constexpr std::size_t sample_values = std::size_t{1} << 28;
/// Graphs within graphs.
inline constexpr std::size_t nesting = 64;

/// Returns the product of `extents`, or nothing if it exceeds `limit`.
constexpr std::optional<std::size_t> product(std::span<const std::size_t> extents,
                                             std::size_t limit) {
  for (const std::size_t extent : extents) {
    if (extent == 0) return 0;
  }
  std::size_t result = 1;
  for (const std::size_t extent : extents) {
    if (extent > limit / result) return std::nullopt;
    result *= extent;
  }
  return result;
}

}  // namespace lifc::limits
