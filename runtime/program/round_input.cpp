// Highway compiles this file once per SIMD target.

#include "runtime/program/round_input.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "runtime/base/highway_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/program/round_input.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

namespace lifc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Integers = hn::RebindToSigned<Floats>;
constexpr Floats floats;
constexpr Integers integers;
/// The vectors of a pass through the loop.
constexpr std::size_t unrolled = 2;

/// Stores `level_of(value)` for every value, of which there are at least `unrolled` vectors.
template <class LevelOf>
HWY_INLINE void map_vectors(std::span<const float> values, std::int32_t* levels, LevelOf level_of) {
  const std::size_t stride = unrolled * hn::Lanes(floats);
  const auto map_at = [&](std::size_t first) HWY_ATTR {
    _Pragma("GCC unroll 2") for (std::size_t v = 0; v < unrolled; ++v) {
      const std::size_t i = first + v * hn::Lanes(floats);
      hn::StoreU(level_of(hn::LoadU(floats, &values[i]), v), integers, levels + i);
    }
  };
  const std::size_t last = values.size() - stride;
  for (std::size_t i = 0; i < last; i += stride) {
    // The CPU's own prefetching stops at each page. This one fills only the second cache.
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie beyond the array.
    __builtin_prefetch(
        reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(&values[i]) + 8192), 0, 2);
    map_at(i);
  }
  map_at(last);
}

/// Returns the largest level, or nothing unless every value is 0 or 1.
std::optional<std::int32_t> copy_spikes(std::span<const float> values, std::int32_t* levels) {
  const auto one = hn::BitCast(integers, hn::Set(floats, 1));
  auto strays = hn::Zero(integers);
  auto any = hn::Zero(integers);
  map_vectors(values, levels, [&](hn::Vec<Floats> value, std::size_t /*v*/) HWY_ATTR {
    const auto bits = hn::BitCast(integers, value);
    const auto spikes = hn::VecFromMask(integers, hn::Eq(bits, one));
    strays = hn::Or(strays, hn::AndNot(spikes, bits));
    any = hn::Or(any, spikes);
    return hn::Neg(spikes);
  });
  if (!hn::AllTrue(integers, hn::Eq(strays, hn::Zero(integers)))) return std::nullopt;
  return hn::AllTrue(integers, hn::Eq(any, hn::Zero(integers))) ? 0 : 1;
}

/// Returns how far a product in float can be from that in double, for levels within the range, or
/// nothing if float would too often be in doubt.
std::optional<double> doubt_in_float(const Input& input) {
  const double scale = input.levels_per_unit[0];
  const double reach = std::max<double>(-1.0 * input.min, input.max) + 1;
  if (scale < 0x1p-60 || scale > 0x1p60) return std::nullopt;
  const bool power_of_two = std::bit_cast<std::uint64_t>(scale) << 12 == 0;
  if (power_of_two && reach <= 0x1p21) return 0;
  return reach <= 1024 ? std::optional(reach * 0x1p-22) : std::nullopt;
}

/// Float has twice the lanes. Also returns nothing if a product is more than `limit` from its
/// level.
std::optional<std::int32_t> round_in_float(const Input& input, std::span<const float> values,
                                           double limit, std::int32_t* levels) {
  const auto scale = hn::Set(floats, static_cast<float>(input.levels_per_unit[0]));
  // Adding this rounds halves to even, and leaves the integer in the sum's low bits. What is huge
  // or not a number leaves a level that is far out of range.
  const auto shift = hn::Set(floats, 0x1.8p23F);
  auto lowest = hn::Zero(integers);
  auto highest = hn::Zero(integers);
  hn::Vec<Integers> errors[unrolled]{hn::Zero(integers), hn::Zero(integers)};
  map_vectors(values, levels, [&](hn::Vec<Floats> value, std::size_t v) HWY_ATTR {
    const auto product = hn::Mul(value, scale);
    const auto shifted = hn::Add(product, shift);
    // Floats that are not negative have the order of their bits.
    errors[v] =
        hn::Max(errors[v], hn::BitCast(integers, hn::AbsDiff(product, hn::Sub(shifted, shift))));
    const auto level = hn::Sub(hn::BitCast(integers, shifted), hn::BitCast(integers, shift));
    lowest = hn::Min(lowest, level);
    highest = hn::Max(highest, level);
    return level;
  });
  const std::int32_t least = hn::GetLane(hn::MinOfLanes(integers, lowest));
  const std::int32_t most = hn::GetLane(hn::MaxOfLanes(integers, highest));
  const auto error =
      std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(integers, hn::Max(errors[0], errors[1]))));
  if (least < input.min || most > input.max || !(error <= limit)) return std::nullopt;
  return std::max(most, -1 - least);
}

struct Extremes {
  float lowest = std::numeric_limits<float>::infinity();
  float highest = -std::numeric_limits<float>::infinity();
  bool nan = false;
  /// The largest distance of a product from its level.
  double error = 0;
};

/// Rounds as many whole vectors of `d` as `values` holds, and returns how many values that is.
template <class D>
std::size_t round_in_double(D d, double levels_per_unit, std::span<const float> values,
                            std::int32_t* HWY_RESTRICT levels, Extremes& found) {
  const hn::Rebind<float, D> narrow;
  const hn::Rebind<std::uint32_t, D> words;
  const auto scale = hn::Set(d, levels_per_unit);
  const auto shift = hn::Set(d, 0x1.8p52);
  auto lowest = hn::Set(narrow, found.lowest);
  auto highest = hn::Set(narrow, found.highest);
  auto numbers = hn::Eq(lowest, lowest);
  auto error = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    const auto value = hn::LoadU(narrow, values.data() + i);
    lowest = hn::Min(lowest, value);
    highest = hn::Max(highest, value);
    numbers = hn::And(numbers, hn::Eq(value, value));
    const auto exact = scale * hn::PromoteTo(d, value);
    const auto shifted = exact + shift;
    error = hn::Max(error, hn::Abs(exact - (shifted - shift)));
    hn::StoreU(hn::TruncateTo(words, hn::BitCast(hn::RebindToUnsigned<D>(), shifted)), words,
               reinterpret_cast<std::uint32_t*>(levels) + i);
  }
  found = {hn::GetLane(hn::MinOfLanes(narrow, lowest)),
           hn::GetLane(hn::MaxOfLanes(narrow, highest)), found.nan || !hn::AllTrue(narrow, numbers),
           std::max(found.error, hn::GetLane(hn::MaxOfLanes(d, error)))};
  return i;
}

}  // namespace

std::optional<std::int32_t> round_all(const Input& input, std::span<const float> values,
                                      std::optional<double> tolerance, std::int32_t* levels) {
  const double scale = input.levels_per_unit[0];
  const double limit = std::min(tolerance.value_or(1), 0.5);
  if (values.size() >= unrolled * hn::Lanes(floats)) {
    if (scale == 1 && input.max == 1 && input.min == 0) {
      if (const auto largest = copy_spikes(values, levels)) return largest;
    }
    if (const auto doubt = doubt_in_float(input)) {
      if (const auto largest = round_in_float(input, values, limit - *doubt, levels))
        return largest;
    }
  }
  Extremes found;
  const std::size_t done = round_in_double(hn::ScalableTag<double>(), scale, values, levels, found);
  round_in_double(hn::CappedTag<double, 1>(), scale, values.subspan(done), levels + done, found);
  const double lowest = std::rint(found.lowest * scale);
  const double highest = std::rint(found.highest * scale);
  if (found.nan || lowest < input.min || highest > input.max || found.error > limit)
    return std::nullopt;
  return static_cast<std::int32_t>(std::max({0.0, highest, -1 - lowest}));
}

double add_magnitudes(std::span<const std::int32_t> levels) {
  auto sums = hn::Zero(integers);
  std::size_t i = 0;
  const std::size_t lanes = hn::Lanes(integers);
  const auto at = [&](std::size_t k)
                      HWY_ATTR { return hn::Abs(hn::LoadU(integers, &levels[i + k * lanes])); };
  for (; i + 4 * lanes <= levels.size(); i += 4 * lanes)
    sums = hn::Add(sums, hn::Add(hn::Add(at(0), at(1)), hn::Add(at(2), at(3))));
  for (; i + lanes <= levels.size(); i += lanes) sums = hn::Add(sums, at(0));
  double total = hn::GetLane(hn::SumOfLanes(integers, sums));
  for (; i < levels.size(); ++i) total += std::abs(levels[i]);
  return total;
}

}  // namespace lifc::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace lifc {

double total_magnitude(std::span<const std::int32_t> levels) {
  return LIFC_DISPATCH(add_magnitudes)(levels);
}

std::optional<std::int32_t> round_input(const Input& input, std::span<const float> values,
                                        std::optional<double> tolerance, std::int32_t* levels) {
  return LIFC_DISPATCH(round_all)(input, values, tolerance, levels);
}

}  // namespace lifc

#endif
