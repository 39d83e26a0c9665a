#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/base/integer.h"
#include "runtime/program/adaptive_ranges.h"
#include "runtime/program/program.h"

// The reference's arithmetic on ranges. A result holds every value that the reference can compute
// from values within the operands, overflow included, and is exact if the operands are points.

namespace lifc {

/// A projection's exact sum onto one neuron.
using RangeSum = Interval<__int128_t>;

/// Returns what the sum adds to the drive. Sets `wraps` if it can leave 32 bits.
Range term_of(RangeSum sum, int shift, bool& wraps);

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

inline bool clears_at(const Population& population, std::size_t step) {
  const auto& clearing = population.clearing;
  return clearing && step % clearing->period_steps == clearing->offset_steps;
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
  static constexpr Features handled =
      feature::integer_lif | feature::beyond_lif | feature::delta | feature::several_inputs;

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
  Range floored(Range sum);
  Range changes(Range voltage);
  void adapt(StateRange state, Range inflow, Branches& next);
  void advance(StateRange state, Range sum, Branches& next);
  void fire(Range previous, StateRange state, std::optional<Range> beside_current, Branches& next);

  const Population& population_;
  const Incoming& incoming_;
  std::size_t neuron_;
  std::size_t step_ = 0;
  Branches branches_;
  std::optional<AdaptiveRanges> adaptive_;
  /// Holds every activation so far of a sigma-delta neuron.
  Range activations_;
  bool may_overflow_ = false;
  bool settled_ = false;
};

}  // namespace lifc
