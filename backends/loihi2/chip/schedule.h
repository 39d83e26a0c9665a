#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/program/program.h"

// How samples follow each other on the chip, with no help from the host.
//
// LIFReset clears a neuron, but not the spikes on their way to it. Where a projection reaches back
// in time, each sample is therefore followed by a second clearing period with no input and no bias.
// Its first steps are inhibited against late spikes, so that it ends with nothing in flight.
// A continuous program takes one sample in a run, and its lines never close. One with sigma-delta
// neurons also takes one.

namespace lifc::loihi2 {

/// An input line that sends `value` in `length` steps of each period, from `first_step` on.
struct ControlLine {
  std::size_t first_step = 0;
  std::size_t length = 0;
  std::int32_t value = 0;

  bool operator==(const ControlLine&) const = default;
};

struct Schedule {
  /// Steps from one sample's start to the next's.
  std::size_t period_steps = 0;
  std::vector<ControlLine> lines;
  /// Per population: the synapses from the lines that carry its biases and its inhibition. They are
  /// even, and take a shift of -1.
  std::vector<SparseWeights<std::int16_t>> control;
  /// Per population: for how many steps before a sample it must have been silent.
  std::vector<std::size_t> quiet_steps;
};

Schedule schedule_samples(const Program& program);

}  // namespace lifc::loihi2
