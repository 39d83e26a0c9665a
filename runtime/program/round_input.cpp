// Highway compiles this file once per SIMD target.

#include "runtime/program/round_input.h"

#include <algorithm>
#include <cmath>
#include <type_traits>

// Further targets would lengthen the build for little gain.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "runtime/program/round_input.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();

namespace lifc::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Rounds as many whole vectors of `d` as `values` holds, and returns how many values that is.
template <class D>
std::size_t round_vectors(D d, const Input& input, std::span<const float> values,
                          std::int32_t* HWY_RESTRICT levels, RoundedInput& found) {
  using Real = hn::TFromD<D>;
  const hn::Rebind<float, D> floats;
  const hn::Rebind<std::int32_t, D> integers;
  const auto scale = hn::Set(d, static_cast<Real>(input.levels_per_unit));
  const auto min = hn::Set(d, static_cast<Real>(input.min));
  const auto max = hn::Set(d, static_cast<Real>(input.max));
  const auto low = hn::Set(floats, static_cast<float>(input.min / input.levels_per_unit));
  const auto high = hn::Set(floats, static_cast<float>(input.max / input.levels_per_unit));
  // The float nearest to 0.05 lies above it; the one before gives the comparison in double.
  const auto near =
      hn::Set(d, std::is_same_v<Real, float> ? std::nextafter(0.05F, 0.0F) : Real{0.05});
  auto inside = hn::Eq(low, low);
  auto lowest = hn::Zero(d);
  auto highest = hn::Zero(d);
  std::size_t between_levels = 0;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    const auto value = hn::LoadU(floats, values.data() + i);
    inside = hn::And(inside, hn::And(hn::Ge(value, low), hn::Le(value, high)));
    auto exact = scale;
    if constexpr (std::is_same_v<Real, float>) {
      exact = hn::Mul(exact, value);
    } else {
      exact = hn::Mul(exact, hn::PromoteTo(d, value));
    }
    const auto whole = hn::Round(exact);
    between_levels += hn::CountTrue(d, hn::Gt(hn::Abs(hn::Sub(exact, whole)), near));
    const auto level = hn::Min(hn::Max(whole, min), max);
    lowest = hn::Min(lowest, level);
    highest = hn::Max(highest, level);
    if constexpr (std::is_same_v<Real, float>) {
      hn::StoreU(hn::ConvertTo(integers, level), integers, levels + i);
    } else {
      hn::StoreU(hn::DemoteTo(integers, level), integers, levels + i);
    }
  }
  found.outside = found.outside || !hn::AllTrue(floats, inside);
  found.between_levels += between_levels;
  const double largest = std::max<double>(hn::GetLane(hn::MaxOfLanes(d, highest)),
                                          -1.0 - hn::GetLane(hn::MinOfLanes(d, lowest)));
  if (largest > found.largest_level) found.largest_level = static_cast<std::int32_t>(largest);
  return i;
}

/// Scaling by a power of two is exact in float, which has twice the lanes. Spikes are such input.
bool is_exact_in_float(const Input& input) {
  int exponent = 0;
  return std::frexp(input.levels_per_unit, &exponent) == 0.5 && std::abs(exponent) < 64 &&
         input.min >= -(1 << 24) && input.max <= 1 << 24;
}

}  // namespace

RoundedInput round_all(const Input& input, std::span<const float> values, std::int32_t* levels) {
  RoundedInput found;
  const std::size_t done =
      is_exact_in_float(input)
          ? round_vectors(hn::ScalableTag<float>(), input, values, levels, found)
          : round_vectors(hn::ScalableTag<double>(), input, values, levels, found);
  round_vectors(hn::CappedTag<double, 1>(), input, values.subspan(done), levels + done, found);
  return found;
}

}  // namespace lifc::HWY_NAMESPACE

HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace lifc {

HWY_EXPORT(round_all);

RoundedInput round_input(const Input& input, std::span<const float> values, std::int32_t* levels) {
  return HWY_DYNAMIC_DISPATCH(round_all)(input, values, levels);
}

}  // namespace lifc

#endif
