#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <vector>

namespace lifc::engine {

/// Arrays with a value per neuron are padded to a multiple of this, the 16-bit lanes of the widest
/// vector, so that no kernel needs a remainder loop. Drive, state and messages are zero there.
inline constexpr std::size_t block_lanes = 16;

constexpr std::size_t round_up(std::size_t count, std::size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

constexpr std::size_t padded(std::size_t count) { return round_up(count, block_lanes); }

/// Returns memory that starts at a cache line.
void* allocate_lanes(std::size_t bytes);
void free_lanes(void* block, std::size_t bytes);

template <class T>
struct CacheLineAllocator {
  using value_type = T;

  CacheLineAllocator() = default;
  template <class U>
  explicit CacheLineAllocator(const CacheLineAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_lanes(count * sizeof(T))); }
  void deallocate(T* values, std::size_t count) { free_lanes(values, count * sizeof(T)); }

  bool operator==(const CacheLineAllocator&) const = default;
};

/// An array that vectors can load from with alignment.
template <class T>
using Lanes = std::vector<T, CacheLineAllocator<T>>;

/// Returns `values`, padded with `filler`.
inline Lanes<std::int32_t> to_lanes(const std::vector<std::int32_t>& values,
                                    std::int32_t filler = 0) {
  Lanes<std::int32_t> lanes(padded(values.size()), filler);
  std::copy(values.begin(), values.end(), lanes.begin());
  return lanes;
}

}  // namespace lifc::engine
