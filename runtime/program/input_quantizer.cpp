#include "runtime/program/input_quantizer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"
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

using Count = InputQuantizer::Count;

std::string range_text(const Input& input, std::optional<std::size_t> index = {}) {
  if (!index && !input.has_one_scale()) return "range for each input";
  const double scale = input.scale_of(index.value_or(0));
  return fmt::format("input range of {:.4g} to {:.4g}{}", input.min / scale, input.max / scale,
                     input.has_one_scale() ? "" : fmt::format(" for input {}", index.value_or(0)));
}

bool is_coarse(const Input& input) { return 1.0 * input.max - input.min < coarse_levels; }

std::int32_t faint_level(const Input& input) {
  const auto level = static_cast<std::int32_t>((1.0 * input.max - input.min) / 100);
  return level > 0 ? level : -1;
}

/// Whether the data stays within 1% of a range of many levels.
bool is_faint(const Input& input, const Count& total) {
  return total.values > 0 && total.largest_level <= faint_level(input);
}

[[noreturn]] void refuse(float value, const std::string& sample, const std::string& range) {
  if (!std::isfinite(value)) {
    throw Error(fmt::format("{} holds {}", sample, std::isnan(value) ? "NaN" : "an infinite value"),
                "remove the sample or replace the value, as with np.nan_to_num");
  }
  throw Error(fmt::format("{} holds {:.6g}, far outside the program's {}", sample, value, range),
              fmt::format("scale the data as in training, such as with {} 1/255, or compile again "
                          "with {} on data like this or with {}",
                          option("input-scale"), option("calibrate"), option("input-range")));
}

/// Returns false, and counts nothing, if the values need the slow way.
bool round_quickly(const Input& input, std::span<const float> values, std::int32_t* levels,
                   Count& count) {
  if (!input.has_one_scale() || 1.0 * input.max - input.min > widest_quick_range) return false;
  auto largest = round_input(
      input, values, is_coarse(input) ? std::optional(level_tolerance) : std::nullopt, levels);
  // Faint values lose much by rounding, unless they lie on the levels.
  if (largest && *largest <= faint_level(input)) largest = round_input(input, values, 1e-6, levels);
  if (!largest) return false;
  count.largest_level = std::max(count.largest_level, *largest);
  count.kept += total_magnitude({levels, values.size()});
  return true;
}

}  // namespace

InputQuantizer::InputQuantizer(std::vector<Input> inputs, std::string origin)
    : inputs_(std::move(inputs)), origin_(std::move(origin)), total_(inputs_.size()) {}

std::string InputQuantizer::origin_of(std::size_t k) const {
  return inputs_.size() > 1 ? "the input " + quote(inputs_[k].name) : origin_;
}

Samples<std::int32_t> InputQuantizer::quantize(const Samples<float>& samples) {
  auto levels =
      Samples<std::int32_t>::zeros(samples.count, samples.steps, samples.width, samples.constant);
  levels.lengths = samples.lengths;
  Tally tally(inputs_.size());
  quantize_part(samples.values, {0, samples.sample_size()}, levels.values.data(), tally);
  add(tally);
  return levels;
}

void InputQuantizer::round_slowly(std::size_t k, std::size_t column, std::span<const float> values,
                                  Place place, std::int32_t* levels, Count& count) const {
  const Input& input = inputs_[k];
  const double min = input.min;
  const double max = input.max;
  const double margin = 4 * (max - min);
  const double tolerance = is_coarse(input) ? level_tolerance : 1;
  const std::vector<double>& scales = input.levels_per_unit;
  Count own = count;
  column %= scales.size();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double exact = values[i] * scales[column];
    if (!(exact >= min - margin && exact <= max + margin)) {
      const std::size_t sample = (values_seen_ + place.first + i) / place.sample_size;
      refuse(values[i], fmt::format("sample {} of {}", sample, origin_of(k)),
             range_text(input, column));
    }
    if (++column == scales.size()) column = 0;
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
  count = own;
}

void InputQuantizer::quantize_part(std::span<const float> steps, Place place, std::int32_t* levels,
                                   Tally& tally) const {
  for (std::size_t k = 0, done = 0; done < steps.size(); k = (k + 1) % inputs_.size()) {
    // The steps of a single input follow each other without a gap.
    const std::size_t run = inputs_.size() > 1 ? inputs_[k].size() : steps.size();
    tally[k].values += run;
    for (std::size_t column = 0; column < run; column += block_values) {
      const auto values = steps.subspan(done, std::min(block_values, run - column));
      if (!round_quickly(inputs_[k], values, levels + done, tally[k]))
        round_slowly(k, column, values, {place.first + done, place.sample_size}, levels + done,
                     tally[k]);
      done += values.size();
    }
  }
}

void InputQuantizer::add(const Tally& tally) {
  for (std::size_t k = 0; k < tally.size(); ++k) {
    Count& total = total_[k];
    values_seen_ += tally[k].values;
    total.values += tally[k].values;
    total.clipped += tally[k].clipped;
    total.between_levels += tally[k].between_levels;
    total.largest_level = std::max(total.largest_level, tally[k].largest_level);
    total.kept += tally[k].kept;
    total.cut += tally[k].cut;
    total.rounded += tally[k].rounded;
  }
}

void InputQuantizer::require_fit(bool few_bits) const {
  for (std::size_t k = 0; k < inputs_.size(); ++k) {
    const Input& input = inputs_[k];
    const Count& total = total_[k];
    const double whole = total.kept + total.cut;
    const std::string remedy = fmt::format(
        "check that {} is the same as when compiling, or compile again with {} on data like this; "
        "{} runs it as it is",
        option("input-scale"), option("calibrate"), option("allow-loss"));
    if (total.cut > most_altered * whole) {
      throw Error(
          fmt::format("{} of the {} values in {} would be clipped to the program's {}, which "
                      "takes {:.0f}% of the data's magnitude",
                      total.clipped, total.values, origin_of(k), range_text(input),
                      100 * total.cut / whole),
          remedy);
    }
    // Data on the levels is off by no more than float's own rounding.
    if (total.rounded <= most_altered * whole + 1e-6 * static_cast<double>(total.values)) continue;
    if (is_faint(input, total)) {
      throw Error(
          fmt::format("{} uses at most 1% of the program's {}, so rounding leaves little of it",
                      origin_of(k), range_text(input)),
          remedy);
    }
    if (is_coarse(input) && !few_bits) {
      throw Error(
          fmt::format("{} of the {} values in {} lie between the program's {} input levels",
                      total.between_levels, total.values, origin_of(k), input.max - input.min + 1),
          remedy);
    }
  }
}

std::vector<std::string> InputQuantizer::warnings() const {
  std::vector<std::string> warnings;
  for (std::size_t k = 0; k < inputs_.size(); ++k) {
    const Input& input = inputs_[k];
    const Count& total = total_[k];
    if (total.clipped > 0) {
      warnings.push_back(fmt::format(
          "{} of the {} values in {} were clipped to the program's {}; compile with {} to widen it",
          total.clipped, total.values, origin_of(k), range_text(input), option("input-range")));
    }
    if (total.between_levels > 0) {
      warnings.push_back(
          fmt::format("{} of the {} values in {} were rounded to the program's {} input levels; "
                      "compile with {} on data like this",
                      total.between_levels, total.values, origin_of(k), input.max - input.min + 1,
                      option("calibrate")));
    }
    if (is_faint(input, total)) {
      warnings.push_back(fmt::format(
          "{} uses at most 1% of the program's {}; check that {} is the same as when compiling",
          origin_of(k), range_text(input), option("input-scale")));
    }
  }
  return warnings;
}

}  // namespace lifc
