#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace lifc {

/// The SplitMix64 generator. Unlike the standard distributions, it gives the same values with
/// every standard library.
class Random {
 public:
  explicit constexpr Random(std::uint64_t seed) : state_(seed) {}

  constexpr std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9E3779B97F4A7C15;
    z = (z ^ (z >> 30U)) * 0xBF58476D1CE4E5B9;
    z = (z ^ (z >> 27U)) * 0x94D049BB133111EB;
    return z ^ (z >> 31U);
  }

  /// Returns an integer in [low, high]. The range must be far narrower than 2^64.
  constexpr std::int64_t integer(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(high - low + 1));
  }

  /// Returns a real number in [low, high).
  constexpr double real(double low = 0, double high = 1) {
    return low + (high - low) * static_cast<double>(bits() >> 11U) * 0x1p-53;
  }

  constexpr bool chance(double probability) { return real() < probability; }

  /// Returns `count` flags, of which `wanted` are set.
  std::vector<bool> choose(std::size_t wanted, std::size_t count) {
    std::vector<bool> chosen(count);
    for (std::size_t k = 0; k < count; ++k) {
      chosen[k] = bits() % (count - k) < wanted;
      wanted -= chosen[k] ? 1 : 0;
    }
    return chosen;
  }

 private:
  std::uint64_t state_;
};

}  // namespace lifc
