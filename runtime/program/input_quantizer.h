#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"

namespace lifc {

/// Turns a model's input into a program's integer levels, and notices data that does not suit them.
class InputQuantizer {
 public:
  /// What quantizing some samples found.
  struct Tally {
    std::size_t values = 0;
    std::size_t clipped = 0;
    std::size_t between_levels = 0;
    std::int32_t largest_level = 0;
    /// Sums of magnitudes, in levels: of the result, of what clipping took, and of what rounding
    /// changed. The last is complete only if the levels are coarse or the data is faint.
    double kept = 0;
    double cut = 0;
    double rounded = 0;
  };

  /// `origin` names the data in messages.
  InputQuantizer(Input input, std::string origin);

  /// Clips values that are a little out of range. Throws for a value that lies more than four
  /// widths of the range outside it, which means that the data has other units.
  Samples<std::int32_t> quantize(const Samples<float>& samples);

  /// Where some values lie in their batch, for messages.
  struct Place {
    std::size_t first = 0;
    std::size_t sample_size = 1;
  };

  /// Writes the levels of some of a batch's values, and counts them in `tally`. Several threads may
  /// call this at once. Pass the tallies to `add` when the whole batch is done.
  void quantize_part(std::span<const float> all, Place place, std::int32_t* levels,
                     Tally& tally) const;
  void add(const Tally& tally);

  // These speak of all calls so far.

  /// Describes what was clipped or coarsely rounded.
  std::vector<std::string> warnings() const;
  /// Throws if clipping took so much of the data that results say little about it. So does
  /// rounding, unless the user chose `few_bits`.
  void require_fit(bool few_bits) const;
  /// Whether the data stays within 1% of a range of many levels.
  bool is_faint() const;

 private:
  std::string range_text(std::optional<std::size_t> index = {}) const;
  bool is_coarse() const;
  std::int32_t faint_level() const;
  /// Returns false, and counts nothing, if the values need the slow way.
  bool round_quickly(std::span<const float> values, std::int32_t* levels, Tally& tally) const;
  void round_slowly(std::span<const float> values, Place place, std::int32_t* levels,
                    Tally& tally) const;
  [[noreturn]] void refuse(float value, Place place) const;

  Input input_;
  std::string origin_;
  Tally total_;
};

}  // namespace lifc
