#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/base/integer.h"
#include "runtime/program/program.h"

// The reference's arithmetic on ranges. A result holds every value that the reference can compute
// from values within the operands, overflow included, and is exact if the operands are points.

namespace lifc {

/// The integers from `low` to `high`.
struct Range {
  std::int64_t low = 0;
  std::int64_t high = 0;

  bool is_point() const { return low == high; }
  std::int64_t magnitude() const { return std::max(-low, high); }
  Range operator+(Range other) const { return {low + other.low, high + other.high}; }
  Range operator-(Range other) const { return {low - other.high, high - other.low}; }
  Range operator*(std::int64_t factor) const {
    return factor < 0 ? Range{high * factor, low * factor} : Range{low * factor, high * factor};
  }
  bool operator==(const Range&) const = default;
};

constexpr Range exactly(std::int64_t value) { return {value, value}; }
constexpr Range hull(Range a, Range b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}
/// Requires that the two share a value.
constexpr Range overlap(Range a, Range b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high)};
}

/// One projection's sum onto one neuron.
class RangeSum {
 public:
  void add(std::int64_t weight, Range message) {
    const std::int64_t a = weight * message.low;
    const std::int64_t b = weight * message.high;
    low_ += std::min(a, b);
    high_ += std::max(a, b);
  }

  /// Returns what the sum adds to the drive. Sets `wraps` if it can leave 32 bits.
  Range term(int shift, bool& wraps) const;

 private:
  __int128_t low_ = 0;
  __int128_t high_ = 0;
};

/// The projections that reach a population within the program's steps.
struct Incoming {
  /// From each neuron to itself in the next step: a subtracting reset, or a relay's memory.
  std::vector<const Projection*> feedback;
  std::vector<const Projection*> others;
};

/// Returns an entry per population, which points into `program`.
std::vector<Incoming> incoming_projections(const Program& program);

/// Returns what the feedback adds to a neuron's drive in the step after it has sent `message`.
Range feedback_term(const Incoming& incoming, std::size_t neuron, Range message, bool& wraps);

inline std::int64_t decayed(const Stage& stage, std::size_t neuron, std::int64_t state) {
  // A shift of the magnitude equals decay_toward_zero, without its division.
  const std::int64_t keep = stage.keep[neuron];
  if (stage.rounding == Rounding::nearest) return decay_to_nearest(state, keep, stage.decay_bits);
  return state < 0 ? -(-state * keep >> stage.decay_bits) : state * keep >> stage.decay_bits;
}

inline Range decayed(const Stage& stage, std::size_t neuron, Range state) {
  return {decayed(stage, neuron, state.low), decayed(stage, neuron, state.high)};
}

/// Returns what a neuron sends at this potential. It never falls as the potential rises.
inline std::int64_t spikes_at(const Firing& firing, std::size_t neuron, std::int64_t potential) {
  const std::int64_t threshold = firing.threshold[neuron];
  if (potential < threshold + (firing.comparison == Comparison::gt ? 1 : 0)) return 0;
  return firing.message == Message::count ? potential / threshold : 1;
}

inline bool clears_at(const Population& population, std::size_t step) {
  const auto& clearing = population.clearing;
  return clearing && step % clearing->period_steps == clearing->offset_steps;
}

/// Returns the sum of a neuron's timed biases in one of its own steps.
inline std::int64_t bias_at(const Population& population, std::size_t neuron, std::size_t step) {
  std::int64_t sum = 0;
  for (const auto& bias : population.biases)
    sum += step >= bias.first_step ? bias.values[neuron] : 0;
  return sum;
}

/// What a step leaves.
struct StateRange {
  Range current;
  Range voltage;
  Range message;

  bool operator==(const StateRange&) const = default;
};

constexpr StateRange hull(const StateRange& a, const StateRange& b) {
  return {hull(a.current, b.current), hull(a.voltage, b.voltage), hull(a.message, b.message)};
}

/// Follows one neuron through its steps. It keeps the states after a spike apart from those after
/// silence, so that a reset applies only to potentials that were high enough to fire.
class NeuronRanges {
 public:
  /// The population and its projections must outlive it.
  NeuronRanges(const Population& population, const Incoming& incoming, std::size_t neuron);

  /// Takes the next step. `arriving` is the sum of the terms of all projections but the feedback.
  StateRange step(Range arriving);

  /// Whether a value could leave its bounds, or a register, in any step so far.
  bool may_overflow() const { return may_overflow_; }
  /// Whether the last step changed nothing.
  bool is_settled() const { return settled_; }

 private:
  /// After silence, and after a spike.
  using Branches = std::array<std::optional<StateRange>, 2>;

  Range bound(Range sum, const Bounds& bounds);
  void advance(StateRange state, Range sum, Branches& next);
  void fire(Range previous, StateRange state, std::optional<Range> beside_current, Branches& next);

  const Population& population_;
  const Incoming& incoming_;
  std::size_t neuron_;
  std::size_t step_ = 0;
  Branches branches_;
  bool may_overflow_ = false;
  bool settled_ = false;
};

}  // namespace lifc
