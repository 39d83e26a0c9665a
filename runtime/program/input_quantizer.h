#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"

namespace lifc {

/// Turns a model's input into a program's integer levels, and notices data that does not suit them.
class InputQuantizer {
 public:
  /// What quantizing some samples found of one input.
  struct Count {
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
  /// An entry per input.
  using Tally = std::vector<Count>;

  /// `origin` names the data in messages.
  InputQuantizer(std::vector<Input> inputs, std::string origin);

  /// Clips values that are a little out of range. Throws for a value that lies more than four
  /// widths of the range outside it, which means that the data has other units.
  Samples<std::int32_t> quantize(const Samples<float>& samples);

  /// Where some values lie in their batch, for messages.
  struct Place {
    std::size_t first = 0;
    std::size_t sample_size = 1;
  };
  /// Writes the levels of some whole steps of a batch, and counts them in `tally`. Several threads
  /// may call this at once. Pass the tallies to `add` when the whole batch is done.
  void quantize_part(std::span<const float> steps, Place place, std::int32_t* levels,
                     Tally& tally) const;
  void add(const Tally& tally);

  // These speak of all calls so far.
  /// Describes what was clipped or coarsely rounded.
  std::vector<std::string> warnings() const;
  /// Throws if clipping took so much of the data that results say little about it. So does
  /// rounding, unless the user chose `few_bits`.
  void require_fit(bool few_bits) const;

 private:
  std::string origin_of(std::size_t k) const;
  /// `column` is the index of the first value in input k.
  void round_slowly(std::size_t k, std::size_t column, std::span<const float> values, Place place,
                    std::int32_t* levels, Count& count) const;

  std::vector<Input> inputs_;
  std::string origin_;
  Tally total_;
  std::size_t values_seen_ = 0;
};

}  // namespace lifc
