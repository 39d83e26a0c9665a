#include "compiler/quantize/input_levels.h"

#include <algorithm>
#include <cmath>

namespace lifc {
namespace {

bool on_grid(const std::vector<float>& values, double levels_per_unit) {
  return std::ranges::all_of(values, [&](float value) {
    const double level = value * levels_per_unit;
    return std::abs(level - std::rint(level)) <= 1e-6 * std::abs(level);
  });
}

/// Later data will pass the calibration's extremes, unless those are a natural end such as 1.
InputRange widen(InputRange seen, bool whole_numbers, double max_level) {
  if (whole_numbers) {
    if (std::max(seen.high, -seen.low) == 1) return seen;
    const auto grow = [&](double end) { return std::max(end, std::min(4 * end, max_level)); };
    return {-grow(-seen.low), grow(seen.high)};
  }
  const auto grow = [](double end) { return end > 0.8 && end <= 1 ? 1 : 1.25 * end; };
  return {-grow(-seen.low), grow(seen.high)};
}

}  // namespace

Input choose_input_levels(const std::vector<std::size_t>& shape, const Samples<float>* calibration,
                          std::optional<InputRange> range, int bits) {
  const double max_level = std::exp2(bits) - 1;
  const bool whole_numbers = calibration != nullptr && on_grid(calibration->values, 1);
  if (!range && calibration != nullptr) {
    const auto [least, most] = std::ranges::minmax(calibration->values);
    const InputRange seen{std::min(least, 0.0F), std::max(most, 0.0F)};
    if (seen.low < seen.high) range = widen(seen, whole_numbers, max_level);
  }
  const double low = std::min(range.value_or(InputRange{}).low, 0.0);
  const double high = std::max(range.value_or(InputRange{}).high, 0.0);
  const double finest = max_level / std::max(high, -low);
  double levels_per_unit = finest;
  if (whole_numbers && finest >= 1) {
    levels_per_unit = 1;
  } else if (calibration != nullptr) {
    for (const double grid :
         {255 * std::floor(finest / 255), std::exp2(std::floor(std::log2(finest)))}) {
      if (grid > 0 && on_grid(calibration->values, grid)) {
        levels_per_unit = grid;
        break;
      }
    }
  }
  return {.shape = shape,
          .levels_per_unit = levels_per_unit,
          .min = static_cast<std::int32_t>(std::floor(low * levels_per_unit + 1e-6)),
          .max = static_cast<std::int32_t>(std::ceil(high * levels_per_unit - 1e-6)),
          .constant = calibration != nullptr && calibration->constant};
}

}  // namespace lifc
