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
/// The levels of a block of this range or less add up within 32 bits.
constexpr double widest_quick_range = 1 << 18;
/// The share of the data's summed magnitude that clipping or rounding may change.
constexpr double most_altered = 0.05;

/// Rounds halves to even, like std::rint, but without a call. Requires |value| < 2^51.
double round_to_even(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

}  // namespace

InputQuantizer::InputQuantizer(Input input, std::string origin)
    : input_(std::move(input)), origin_(std::move(origin)) {}

std::string InputQuantizer::range_text(std::optional<std::size_t> index) const {
  if (!index && !input_.has_one_scale()) return "range for each input";
  const double scale = input_.scale_of(index.value_or(0));
  return fmt::format("input range of {:.4g} to {:.4g}{}", input_.min / scale, input_.max / scale,
                     input_.has_one_scale()
                         ? ""
                         : fmt::format(" for input {}", index.value_or(0) % input_.size()));
}

bool InputQuantizer::is_coarse() const { return 1.0 * input_.max - input_.min < coarse_levels; }

std::int32_t InputQuantizer::faint_level() const {
  const auto level = static_cast<std::int32_t>((1.0 * input_.max - input_.min) / 100);
  return level > 0 ? level : -1;
}

bool InputQuantizer::is_faint() const {
  return total_.values > 0 && total_.largest_level <= faint_level();
}

void InputQuantizer::refuse(float value, Place place) const {
  const std::size_t sample = (total_.values + place.first) / place.sample_size;
  if (!std::isfinite(value)) {
    throw Error(fmt::format("sample {} of {} holds {}", sample, origin_,
                            std::isnan(value) ? "NaN" : "an infinite value"),
                "remove the sample or replace the value, as with np.nan_to_num");
  }
  throw Error(
      fmt::format("sample {} of {} holds {:.6g}, far outside the program's {}", sample, origin_,
                  value, range_text(place.first)),
      "scale the data as in training, such as with --input-scale 1/255, or compile again with "
      "--calibrate on data like this or with --input-range");
}

Samples<std::int32_t> InputQuantizer::quantize(const Samples<float>& samples) {
  auto levels =
      Samples<std::int32_t>::zeros(samples.count, samples.steps, samples.width, samples.constant);
  levels.lengths = samples.lengths;
  Tally tally;
  quantize_part(samples.values, {0, samples.sample_size()}, levels.values.data(), tally);
  add(tally);
  return levels;
}

bool InputQuantizer::round_quickly(std::span<const float> values, std::int32_t* levels,
                                   Tally& tally) const {
  if (!input_.has_one_scale() || 1.0 * input_.max - input_.min > widest_quick_range) return false;
  auto largest = round_input(input_, values,
                             is_coarse() ? std::optional(level_tolerance) : std::nullopt, levels);
  // Faint values lose much by rounding, unless they lie on the levels.
  if (largest && *largest <= faint_level()) largest = round_input(input_, values, 1e-6, levels);
  if (!largest) return false;
  tally.largest_level = std::max(tally.largest_level, *largest);
  tally.kept += total_magnitude({levels, values.size()});
  return true;
}

void InputQuantizer::round_slowly(std::span<const float> values, Place place, std::int32_t* levels,
                                  Tally& tally) const {
  const double min = input_.min;
  const double max = input_.max;
  const double margin = 4 * (max - min);
  const double tolerance = is_coarse() ? level_tolerance : 1;
  const std::vector<double>& scales = input_.levels_per_unit;
  Tally own = tally;
  std::size_t column = place.first % scales.size();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double exact = values[i] * scales[column];
    if (++column == scales.size()) column = 0;
    if (!(exact >= min - margin && exact <= max + margin))
      refuse(values[i], {place.first + i, place.sample_size});
    const double whole = round_to_even(exact);
    const double level = std::clamp(whole, min, max);
    levels[i] = static_cast<std::int32_t>(level);
    own.clipped += exact < min - 0.5 || exact > max + 0.5 ? 1 : 0;
    own.between_levels += std::abs(exact - whole) > tolerance ? 1 : 0;
    own.largest_level = std::max({own.largest_level, levels[i], -1 - levels[i]});
    own.kept += std::abs(level);
    own.cut += std::abs(whole - level);
    own.rounded += std::abs(exact - whole);
  }
  tally = own;
}

void InputQuantizer::quantize_part(std::span<const float> all, Place place, std::int32_t* levels,
                                   Tally& tally) const {
  tally.values += all.size();
  for (std::size_t done = 0; done < all.size(); done += block_values) {
    const auto values = all.subspan(done, std::min(block_values, all.size() - done));
    if (!round_quickly(values, levels + done, tally))
      round_slowly(values, {place.first + done, place.sample_size}, levels + done, tally);
  }
}

void InputQuantizer::add(const Tally& tally) {
  total_.values += tally.values;
  total_.clipped += tally.clipped;
  total_.between_levels += tally.between_levels;
  total_.largest_level = std::max(total_.largest_level, tally.largest_level);
  total_.kept += tally.kept;
  total_.cut += tally.cut;
  total_.rounded += tally.rounded;
}

void InputQuantizer::require_fit(bool few_bits) const {
  const double whole = total_.kept + total_.cut;
  constexpr const char* remedy =
      "check that --input-scale is the same as when compiling, or compile again with --calibrate "
      "on data like this; --allow-loss runs it as it is";
  if (total_.cut > most_altered * whole) {
    throw Error(
        fmt::format("{} of the {} values in {} would be clipped to the program's {}, which "
                    "takes {:.0f}% of the data's magnitude",
                    total_.clipped, total_.values, origin_, range_text(), 100 * total_.cut / whole),
        remedy);
  }
  // Data on the levels is off by no more than float's own rounding.
  if (total_.rounded <= most_altered * whole + 1e-6 * static_cast<double>(total_.values)) return;
  if (is_faint()) {
    throw Error(
        fmt::format("{} uses at most 1% of the program's {}, so rounding leaves little of it",
                    origin_, range_text()),
        remedy);
  }
  if (is_coarse() && !few_bits) {
    throw Error(
        fmt::format("{} of the {} values in {} lie between the program's {} input levels",
                    total_.between_levels, total_.values, origin_, input_.max - input_.min + 1),
        remedy);
  }
}

std::vector<std::string> InputQuantizer::warnings() const {
  std::vector<std::string> warnings;
  if (total_.clipped > 0) {
    warnings.push_back(
        fmt::format("{} of the {} values in {} were clipped to the program's {}; compile with "
                    "--input-range to widen it",
                    total_.clipped, total_.values, origin_, range_text()));
  }
  if (total_.between_levels > 0) {
    warnings.push_back(fmt::format(
        "{} of the {} values in {} were rounded to the program's {} input levels; compile with "
        "--calibrate on data like this",
        total_.between_levels, total_.values, origin_, input_.max - input_.min + 1));
  }
  if (is_faint()) {
    warnings.push_back(
        fmt::format("{} uses at most 1% of the program's {}; check that --input-scale is the same "
                    "as when compiling",
                    origin_, range_text()));
  }
  return warnings;
}

}  // namespace lifc
