#pragma once

#include <cstddef>
#include <map>

#include "compiler/passes/passes.h"
#include "compiler/quantize/input_levels.h"
#include "models/network/network.h"
#include "runtime/base/samples.h"

namespace lifc {

/// Typical input, divided by its use.
struct Calibration {
  /// They all give ranges.
  Samples<float> all;
  /// How many of the first of them weights and decays are fitted to. None, if they are too few.
  std::size_t fitted = 0;
  /// Others, on which each choice is judged.
  Samples<float> judged;
};

/// By the index of an input, the range that the user gave it.
using InputRanges = std::map<std::size_t, RealRange>;

/// Throws if an input's data is all zero, or lies mostly outside its range.
void check_calibration(const Network& network, const Samples<float>& samples,
                       const InputRanges& ranges);

/// Returns the samples without the few that hold a value far beyond what all the others do, unless
/// a range covers it. The network is in canonical form.
Samples<float> without_outliers(const Network& network, const Samples<float>& samples,
                                const InputRanges& ranges, Notes& notes);

/// Holds some samples back, by a seeded draw.
Calibration divide(const Network& network, const Samples<float>& samples, Notes& notes);

/// Returns seeded noise within the range, to judge by where the user gave no data. It has no
/// samples if they would take too long.
Calibration probes(const Network& network, std::size_t steps, const InputRanges& ranges);

/// Returns of how many samples every node's sums and the output fit in modest memory.
std::size_t most_compared(const Network& network, std::size_t steps);

}  // namespace lifc
