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
  /// What quantizing some samples found.
  struct Tally {
    std::size_t values = 0;
    std::size_t clipped = 0;
    std::size_t between_levels = 0;
    std::int32_t largest_level = 0;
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

  /// Describes what was clipped or coarsely rounded in all calls so far.
  std::vector<std::string> warnings() const;

 private:
  std::string range_text() const;
  std::size_t count_clipped(std::span<const float> values, Place place) const;

  Input input_;
  std::string origin_;
  Tally total_;
};

}  // namespace lifc
