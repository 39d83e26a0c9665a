#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/base/samples.h"
#include "runtime/program/program.h"

namespace lifc {

/// Turns a model's input into a program's integer levels, and notices data that does not suit them.
class InputQuantizer {
 public:
  /// `origin` names the data in messages.
  InputQuantizer(Input input, std::string origin);

  /// Clips values that are a little out of range. Throws for a value that lies more than four
  /// widths of the range outside it, which means that the data has other units.
  Samples<std::int32_t> quantize(const Samples<float>& samples);

  /// Describes what was clipped or coarsely rounded in all calls so far.
  std::vector<std::string> warnings() const;

 private:
  std::string range_text() const;
  void check_outliers(const Samples<float>& samples);

  Input input_;
  std::string origin_;
  std::size_t samples_ = 0;
  std::size_t values_ = 0;
  std::size_t clipped_ = 0;
  std::size_t between_levels_ = 0;
  std::int32_t largest_level_ = 0;
};

}  // namespace lifc
