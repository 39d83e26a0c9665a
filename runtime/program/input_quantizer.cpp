#include "runtime/program/input_quantizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/program/round_input.h"

namespace lifc {
namespace {

/// With fewer levels than this, rounding is too coarse to pass without a word.
constexpr double coarse_levels = 16;

}  // namespace

InputQuantizer::InputQuantizer(Input input, std::string origin)
    : input_(std::move(input)), origin_(std::move(origin)) {}

std::string InputQuantizer::range_text() const {
  return fmt::format("{:.4g} to {:.4g}", input_.min / input_.levels_per_unit,
                     input_.max / input_.levels_per_unit);
}

std::size_t InputQuantizer::count_clipped(const Samples<float>& samples, std::size_t first,
                                          std::size_t count) const {
  const double margin = 4 * (static_cast<double>(input_.max) - input_.min);
  const std::size_t size = samples.sample_size();
  std::size_t clipped = 0;
  for (std::size_t i = first * size; i < (first + count) * size; ++i) {
    const double level = samples.values[i] * input_.levels_per_unit;
    if (level >= input_.min - margin && level <= input_.max + margin) {
      clipped += level < input_.min - 0.5 || level > input_.max + 0.5 ? 1 : 0;
      continue;
    }
    throw Error(
        fmt::format("sample {} of {} holds {:.6g}, far outside the program's input range of {}",
                    total_.samples + i / size, origin_, samples.values[i], range_text()),
        "scale the data as in training, such as with --input-scale 1/255, or compile again with "
        "--calibrate on data like this");
  }
  return clipped;
}

Samples<std::int32_t> InputQuantizer::quantize(const Samples<float>& samples) {
  Samples<std::int32_t> levels;
  add(quantize_part(samples, 0, samples.count, levels));
  return levels;
}

InputQuantizer::Tally InputQuantizer::quantize_part(const Samples<float>& samples,
                                                    std::size_t first, std::size_t count,
                                                    Samples<std::int32_t>& levels) const {
  const std::size_t size = samples.sample_size();
  levels = {count, samples.steps, samples.width, samples.constant, std::move(levels.values)};
  levels.values.resize(count * size);
  const RoundedInput rounded = round_input(
      input_, std::span(samples.values).subspan(first * size, count * size), levels.values.data());
  const bool coarse = static_cast<double>(input_.max) - input_.min < coarse_levels;
  return {.samples = count,
          .values = count * size,
          .clipped = rounded.outside ? count_clipped(samples, first, count) : 0,
          .between_levels = coarse ? rounded.between_levels : 0,
          .largest_level = rounded.largest_level};
}

void InputQuantizer::add(const Tally& tally) {
  total_.samples += tally.samples;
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
