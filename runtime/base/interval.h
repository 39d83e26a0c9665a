#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

namespace lifc {

/// The numbers from `low` to `high`.
template <class T>
struct Interval {
  T low{};
  T high{};

  bool is_point() const { return low == high; }
  auto magnitude() const {
    using Wide = std::common_type_t<T, std::int64_t>;
    return std::max(-Wide{low}, Wide{high});
  }
  void include(T value) { *this = hull(*this, {value, value}); }
  void include(Interval other) { *this = hull(*this, other); }

  Interval operator+(Interval other) const { return {low + other.low, high + other.high}; }
  Interval operator-(Interval other) const { return {low - other.high, high - other.low}; }
  Interval operator*(T factor) const {
    return {std::min(low * factor, high * factor), std::max(low * factor, high * factor)};
  }
  Interval& operator+=(Interval other) { return *this = *this + other; }
  bool operator==(const Interval&) const = default;

  friend constexpr Interval hull(Interval a, Interval b) {
    return {std::min(a.low, b.low), std::max(a.high, b.high)};
  }
  /// Requires that the two share a value.
  friend constexpr Interval overlap(Interval a, Interval b) {
    return {std::max(a.low, b.low), std::min(a.high, b.high)};
  }
};

using Range = Interval<std::int64_t>;
using RealRange = Interval<double>;

constexpr Range exactly(std::int64_t value) { return {value, value}; }

template <class To, class From>
Interval<To> interval_cast(Interval<From> from) {
  return {static_cast<To>(from.low), static_cast<To>(from.high)};
}

}  // namespace lifc
