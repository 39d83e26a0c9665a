#pragma once

#include <cstdint>

namespace lifc {

/// Returns the two's-complement value of the low `bits` bits. Requires 1 <= bits <= 64.
constexpr std::int64_t wrap_to_bits(std::int64_t value, int bits) {
  const int spare = 64 - bits;
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(value) << spare) >> spare;
}
static_assert(wrap_to_bits(128, 8) == -128 && wrap_to_bits(-129, 8) == 127);

/// Returns value * 2^shift. A negative shift rounds down, so -2 shifted by -3 is -1, not 0.
constexpr std::int64_t shift_floor(std::int64_t value, int shift) {
  return shift >= 0 ? value * (std::int64_t{1} << shift) : value >> -shift;
}
static_assert(shift_floor(-2, -3) == -1 && shift_floor(-2, 3) == -16);

/// Returns value * keep / 2^bits, rounded toward zero, so a negative potential decays to 0; a
/// plain right shift would leave it stuck below 0. Requires value * keep to fit 64 bits.
constexpr std::int64_t decay_toward_zero(std::int64_t value, std::int64_t keep, int bits) {
  return value * keep / (std::int64_t{1} << bits);
}
static_assert(decay_toward_zero(-3, 2048, 12) == -1);

/// Returns value * keep / 2^bits, rounded to nearest with halves upward, as Arm's SMMULR does.
constexpr std::int64_t decay_to_nearest(std::int64_t value, std::int64_t keep, int bits) {
  return (value * keep + ((std::int64_t{1} << bits) >> 1)) >> bits;
}
static_assert(decay_to_nearest(-3, 2048, 12) == -1 && decay_to_nearest(3, 2048, 12) == 2);

}  // namespace lifc
