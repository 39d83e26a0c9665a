#include "runtime/program/input_quantizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/base/error.h"

namespace lifc {
namespace {

/// With fewer levels than this, rounding is too coarse to pass without a word.
constexpr double coarse_levels = 16;

/// Rounds halves to even, like std::rint, but vectorises on every CPU. Requires |value| < 2^51.
double round_to_even(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

}  // namespace

InputQuantizer::InputQuantizer(Input input, std::string origin)
    : input_(std::move(input)), origin_(std::move(origin)) {}

std::string InputQuantizer::range_text() const {
  return fmt::format("{:.4g} to {:.4g}", input_.min / input_.levels_per_unit,
                     input_.max / input_.levels_per_unit);
}

void InputQuantizer::check_outliers(const Samples<float>& samples) {
  const double margin = 4 * (static_cast<double>(input_.max) - input_.min);
  for (std::size_t i = 0; i < samples.values.size(); ++i) {
    const double level = samples.values[i] * input_.levels_per_unit;
    if (level >= input_.min - margin && level <= input_.max + margin) {
      clipped_ += level < input_.min - 0.5 || level > input_.max + 0.5 ? 1 : 0;
      continue;
    }
    throw Error(
        fmt::format("sample {} of {} holds {:.6g}, far outside the program's input range of {}",
                    samples_ + i / samples.sample_size(), origin_, samples.values[i], range_text()),
        "scale the data as in training, such as with --input-scale 1/255, or compile again with "
        "--calibrate on data like this");
  }
}

Samples<std::int32_t> InputQuantizer::quantize(const Samples<float>& samples) {
  auto levels =
      Samples<std::int32_t>::zeros(samples.count, samples.steps, samples.width, samples.constant);
  const double scale = input_.levels_per_unit;
  const auto low = static_cast<float>(input_.min / scale);
  const auto high = static_cast<float>(input_.max / scale);
  unsigned outside = 0;
  for (const float value : samples.values)
    outside |= unsigned{!(value >= low)} | unsigned{value > high};
  if (outside != 0) check_outliers(samples);

  const double min = input_.min;
  const double max = input_.max;
  std::int32_t largest = largest_level_;
  for (std::size_t i = 0; i < samples.values.size(); ++i) {
    const double level = round_to_even(samples.values[i] * scale);
    levels.values[i] = static_cast<std::int32_t>(level < min ? min : level > max ? max : level);
  }
  for (const std::int32_t level : levels.values) largest = std::max(largest, level ^ (level >> 31));
  if (max - min < coarse_levels) {
    for (const float value : samples.values) {
      between_levels_ += std::abs(value * scale - round_to_even(value * scale)) > 0.05 ? 1 : 0;
    }
  }
  largest_level_ = largest;
  samples_ += samples.count;
  values_ += samples.values.size();
  return levels;
}

std::vector<std::string> InputQuantizer::warnings() const {
  std::vector<std::string> warnings;
  const double levels = static_cast<double>(input_.max) - input_.min;
  if (clipped_ > 0) {
    warnings.push_back(fmt::format(
        "{} of the {} values in {} were clipped to the program's input range of {}; compile with "
        "--input-range to widen it",
        clipped_, values_, origin_, range_text()));
  }
  if (between_levels_ > 0) {
    warnings.push_back(fmt::format(
        "{} of the {} values in {} were rounded to the program's {} input levels; compile with "
        "--calibrate on data like this",
        between_levels_, values_, origin_, levels + 1));
  }
  if (values_ > 0 && levels >= 100 && largest_level_ <= levels / 100) {
    warnings.push_back(fmt::format(
        "{} uses at most 1% of the program's input range of {}; check that --input-scale is the "
        "same as when compiling",
        origin_, range_text()));
  }
  return warnings;
}

}  // namespace lifc
