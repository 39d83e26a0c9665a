// Highway compiles this file once per SIMD target.

#include "runtime/program/round_input.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

// Further targets would lengthen the build for little gain.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/program/round_input.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

namespace lifc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

struct Extremes {
  float lowest = std::numeric_limits<float>::infinity();
  float highest = -std::numeric_limits<float>::infinity();
  bool nan = false;
  /// The largest distance of a product from its level, if it was measured.
  double error = 0;
};

/// Rounds as many whole vectors of `d` as `values` holds, and returns how many values that is.
template <bool MeasuresError, class D>
std::size_t round_vectors(D d, double levels_per_unit, std::span<const float> values,
                          std::int32_t* HWY_RESTRICT levels, Extremes& found) {
  using Real = hn::TFromD<D>;
  constexpr bool in_float = std::is_same_v<Real, float>;
  const hn::Rebind<float, D> floats;
  const hn::Rebind<std::int32_t, D> integers;
  const hn::RebindToUnsigned<D> bits;
  const auto scale = hn::Set(d, static_cast<Real>(levels_per_unit));
  // Adding this rounds halves to even, and leaves the integer in the sum's low bits.
  const auto shift = hn::Set(d, static_cast<Real>(in_float ? 0x1.8p23 : 0x1.8p52));
  auto lowest = hn::Set(floats, found.lowest);
  auto highest = hn::Set(floats, found.highest);
  auto numbers = hn::Eq(lowest, lowest);
  auto error = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    // A batch is larger than a core's cache, and the CPU's own prefetching stops at each page.
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie beyond the array.
    hwy::Prefetch(
        reinterpret_cast<const char*>(reinterpret_cast<std::uintptr_t>(&values[i]) + 4096));
    const auto value = hn::LoadU(floats, values.data() + i);
    lowest = hn::Min(lowest, value);
    highest = hn::Max(highest, value);
    numbers = hn::And(numbers, hn::Eq(value, value));
    auto exact = scale;
    if constexpr (in_float) {
      exact = exact * value;
    } else {
      exact = exact * hn::PromoteTo(d, value);
    }
    const auto shifted = exact + shift;
    if constexpr (MeasuresError) error = hn::Max(error, hn::Abs(exact - (shifted - shift)));
    const auto level = hn::BitCast(bits, shifted);
    if constexpr (in_float) {
      hn::StoreU(hn::BitCast(integers, level - hn::BitCast(bits, shift)), integers, levels + i);
    } else {
      hn::StoreU(hn::BitCast(integers, hn::TruncateTo(hn::Rebind<std::uint32_t, D>(), level)),
                 integers, levels + i);
    }
  }
  found = {hn::GetLane(hn::MinOfLanes(floats, lowest)),
           hn::GetLane(hn::MaxOfLanes(floats, highest)), found.nan || !hn::AllTrue(floats, numbers),
           std::max<double>(found.error, hn::GetLane(hn::MaxOfLanes(d, error)))};
  return i;
}

/// Scaling by a power of two is exact in float, which has twice the lanes. Spikes are such input.
bool is_exact_in_float(const Input& input) {
  int exponent = 0;
  return std::frexp(input.levels_per_unit, &exponent) == 0.5 && std::abs(exponent) < 64 &&
         input.min > -(1 << 21) && input.max < 1 << 21;
}

template <bool MeasuresError>
Extremes round_values(const Input& input, std::span<const float> values, std::int32_t* levels) {
  const double scale = input.levels_per_unit;
  Extremes found;
  const std::size_t done =
      is_exact_in_float(input)
          ? round_vectors<MeasuresError>(hn::ScalableTag<float>(), scale, values, levels, found)
          : round_vectors<MeasuresError>(hn::ScalableTag<double>(), scale, values, levels, found);
  round_vectors<MeasuresError>(hn::CappedTag<double, 1>(), scale, values.subspan(done),
                               levels + done, found);
  return found;
}

}  // namespace

std::optional<std::int32_t> round_all(const Input& input, std::span<const float> values,
                                      std::optional<double> tolerance, std::int32_t* levels) {
  const Extremes found = tolerance ? round_values<true>(input, values, levels)
                                   : round_values<false>(input, values, levels);
  const double lowest = std::rint(found.lowest * input.levels_per_unit);
  const double highest = std::rint(found.highest * input.levels_per_unit);
  if (found.nan || lowest < input.min || highest > input.max ||
      found.error > tolerance.value_or(0)) {
    return std::nullopt;
  }
  return static_cast<std::int32_t>(std::max({0.0, highest, -1 - lowest}));
}

}  // namespace lifc::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace lifc {

HWY_EXPORT(round_all);

std::optional<std::int32_t> round_input(const Input& input, std::span<const float> values,
                                        std::optional<double> tolerance, std::int32_t* levels) {
  return HWY_DYNAMIC_DISPATCH(round_all)(input, values, tolerance, levels);
}

}  // namespace lifc

#endif
