#include "runtime/program/input_quantizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/program/round_input.h"

namespace lifc {
namespace {

/// With fewer levels than this, rounding is too coarse to pass without a word.
constexpr double coarse_levels = 16;
/// A value this near to a coarse level counts as being on it.
constexpr double level_tolerance = 0.05;
/// One unusual value sends only this many the slow way.
constexpr std::size_t block_values = 4096;

/// Rounds halves to even, like std::rint, but without a call. Requires |value| < 2^51.
double round_to_even(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

}  // namespace

InputQuantizer::InputQuantizer(Input input, std::string origin)
    : input_(std::move(input)), origin_(std::move(origin)) {}

std::string InputQuantizer::range_text() const {
  return fmt::format("{:.4g} to {:.4g}", input_.min / input_.levels_per_unit,
                     input_.max / input_.levels_per_unit);
}

std::size_t InputQuantizer::count_clipped(std::span<const float> values, Place place) const {
  const double margin = 4 * (static_cast<double>(input_.max) - input_.min);
  std::size_t clipped = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double level = values[i] * input_.levels_per_unit;
    if (level >= input_.min - margin && level <= input_.max + margin) {
      clipped += level < input_.min - 0.5 || level > input_.max + 0.5 ? 1 : 0;
      continue;
    }
    const std::size_t sample = (total_.values + place.first + i) / place.sample_size;
    if (!std::isfinite(values[i])) {
      throw Error(fmt::format("sample {} of {} holds {}", sample, origin_,
                              std::isnan(values[i]) ? "NaN" : "an infinite value"),
                  "remove the sample or replace the value, as with np.nan_to_num");
    }
    throw Error(
        fmt::format("sample {} of {} holds {:.6g}, far outside the program's input range of {}",
                    sample, origin_, values[i], range_text()),
        "scale the data as in training, such as with --input-scale 1/255, or compile again with "
        "--calibrate on data like this");
  }
  return clipped;
}

Samples<std::int32_t> InputQuantizer::quantize(const Samples<float>& samples) {
  auto levels =
      Samples<std::int32_t>::zeros(samples.count, samples.steps, samples.width, samples.constant);
  Tally tally;
  quantize_part(samples.values, {0, samples.sample_size()}, levels.values.data(), tally);
  add(tally);
  return levels;
}

void InputQuantizer::quantize_part(std::span<const float> all, Place place, std::int32_t* levels,
                                   Tally& tally) const {
  const double min = input_.min;
  const double max = input_.max;
  const auto tolerance = max - min < coarse_levels ? std::optional(level_tolerance) : std::nullopt;
  tally.values += all.size();
  for (std::size_t done = 0; done < all.size(); done += block_values) {
    const auto values = all.subspan(done, std::min(block_values, all.size() - done));
    std::int32_t* into = levels + done;
    if (const auto largest = round_input(input_, values, tolerance, into)) {
      tally.largest_level = std::max(tally.largest_level, *largest);
      continue;
    }
    tally.clipped += count_clipped(values, {place.first + done, place.sample_size});
    for (const float value : values) {
      const double exact = value * input_.levels_per_unit;
      const double whole = round_to_even(exact);
      const auto level = static_cast<std::int32_t>(std::clamp(whole, min, max));
      tally.between_levels += tolerance && std::abs(exact - whole) > *tolerance ? 1 : 0;
      tally.largest_level = std::max({tally.largest_level, level, -1 - level});
      *into++ = level;
    }
  }
}

void InputQuantizer::add(const Tally& tally) {
  total_.values += tally.values;
  total_.clipped += tally.clipped;
  total_.between_levels += tally.between_levels;
  total_.largest_level = std::max(total_.largest_level, tally.largest_level);
}

std::vector<std::string> InputQuantizer::warnings() const {
  std::vector<std::string> warnings;
  const double levels = static_cast<double>(input_.max) - input_.min;
  if (total_.clipped > 0) {
    warnings.push_back(fmt::format(
        "{} of the {} values in {} were clipped to the program's input range of {}; compile with "
        "--input-range to widen it",
        total_.clipped, total_.values, origin_, range_text()));
  }
  if (total_.between_levels > 0) {
    warnings.push_back(fmt::format(
        "{} of the {} values in {} were rounded to the program's {} input levels; compile with "
        "--calibrate on data like this",
        total_.between_levels, total_.values, origin_, levels + 1));
  }
  if (total_.values > 0 && levels >= 100 && total_.largest_level <= levels / 100) {
    warnings.push_back(fmt::format(
        "{} uses at most 1% of the program's input range of {}; check that --input-scale is the "
        "same as when compiling",
        origin_, range_text()));
  }
  return warnings;
}

}  // namespace lifc
