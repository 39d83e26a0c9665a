#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/interval.h"
#include "runtime/program/features.h"
#include "runtime/program/vocabulary.h"
#include "runtime/program/weights.h"

// The fixed-point IR. runtime/reference/reference.cpp is its executable specification.

namespace lifc {

enum class Overflow {
  saturate,  ///< stop at the bound
  wrap,      ///< add or subtract max - min + 1, once: a value far outside stays outside
  keep,      ///< leave the value as it is
};

/// The range of a value. Leaving it counts as an overflow, whatever happens to the value.
struct Bounds {
  std::int32_t min = std::numeric_limits<std::int32_t>::min();
  std::int32_t max = std::numeric_limits<std::int32_t>::max();
  Overflow overflow = Overflow::saturate;
  /// The sum passes through a two's-complement register of this width before it meets the bounds:
  /// 32, or 64 for an exact sum. Only `saturate` may use 64, so state always fits 32 bits.
  int register_bits = 64;

  bool operator==(const Bounds&) const = default;
};

enum class Rounding { toward_zero, nearest };

/// A state variable that decays to state * keep / 2^decay_bits in each step.
struct Stage {
  /// Per neuron, from 0 to 2^decay_bits.
  std::vector<std::int32_t> keep;
  /// From 0 to 30.
  int decay_bits = 12;
  Rounding rounding = Rounding::toward_zero;
  Bounds bounds;
  /// Per neuron: the state before the first step.
  std::vector<std::int32_t> initial;

  bool operator==(const Stage&) const = default;
};

using Firing = BasicFiring<std::int32_t>;

/// Zeroes all state before each of the population's own steps t with
/// t % period_steps == offset_steps.
struct Clearing {
  std::size_t period_steps = 1;
  std::size_t offset_steps = 0;

  bool operator==(const Clearing&) const = default;
};

/// What a sigma-delta neuron sends in place of its voltage. Its activation is the voltage, or if it
/// rectifies at least zero. Once that has moved by the threshold since its last message, it sends
/// shift_floor(the change, shift). The change and its magnitude are taken modulo 2^32.
struct Delta {
  std::int32_t threshold = 0;
  /// From 0 to 16.
  int shift = 0;
  bool rectifies = false;

  bool operator==(const Delta&) const = default;
};

/// In each of its steps a neuron computes
///   drive   = bound(sum of projections + timed biases)
///   current = bound(decay(current) + drive * 2^drive_shift)    without the stage: the last term
///   voltage = bound(decay(voltage) + current + voltage_bias + the adaptation's terms)
/// and then fires. Without `firing` its message is its voltage, a graded value.
struct Population {
  std::string name;
  std::size_t size = 0;
  /// The population takes its steps from here on. Before that it sends nothing.
  std::size_t start_step = 0;
  /// In strictly ascending order of first step.
  std::vector<TimedBias<std::int32_t>> biases;
  Bounds drive_bounds;
  /// From 0 to 16.
  int drive_shift = 0;
  std::optional<Stage> current;
  Stage voltage;
  /// Per neuron.
  std::vector<std::int32_t> voltage_bias;
  std::optional<Clearing> clearing;
  std::optional<Firing> firing;
  /// Per neuron. It raises the voltage that meets the threshold, before the bounds apply.
  std::optional<std::vector<std::int32_t>> floor;
  /// Its state has the voltage's bounds.
  std::optional<Adaptation<std::int32_t>> adaptation;
  /// Only without `firing`.
  std::optional<Delta> delta;
  /// Those that no field states. Tests stand in for the next feature with one.
  Features further_features = 0;

  bool operator==(const Population&) const = default;
};

/// Adds shift_floor(sum of weight * message, shift) to each target's drive. The sum, and the
/// shifted sum, are taken modulo 2^32; the compiler proves that messages in range cannot wrap them.
struct Projection {
  std::string name;
  /// A population's index, or `from_input(k)`.
  std::size_t source = from_input();
  std::size_t target = 0;
  /// Steps from sending to arrival, counted on the clock that `start_step` uses.
  std::size_t delay_steps = 0;
  /// From -31 to 24.
  int shift = 0;
  /// What a chip stores per weight. The arithmetic does not read it.
  int weight_bits = 16;
  Weights<std::int16_t> weights;

  bool operator==(const Projection&) const = default;
};

/// An input takes its steps from step 0 on.
struct Input {
  std::vector<std::size_t> shape;
  /// A model's value x becomes clamp(rint(x * levels_per_unit), min, max). There is one factor for
  /// all the values of a step, or one for each.
  std::vector<double> levels_per_unit{1};
  std::int32_t min = 0;
  std::int32_t max = 1;
  /// Whether the scales were chosen for input that is constant over time. Either kind runs.
  bool constant = false;
  std::string name = "input";

  std::size_t size() const;
  bool has_one_scale() const { return levels_per_unit.size() == 1; }
  /// Returns the factor of the value at `index`, counted over any number of steps.
  double scale_of(std::size_t index) const {
    return levels_per_unit[index % levels_per_unit.size()];
  }

  bool operator==(const Input&) const = default;
};

/// Every sample starts from the initial state.
struct Program {
  /// That every population takes for a sample. If absent, a sample has any length.
  std::optional<std::size_t> steps;
  std::vector<Input> inputs;
  /// A projection without delay or without lag leads to a later population, so these form no cycle.
  std::vector<Population> populations;
  std::vector<Projection> projections;
  std::vector<Tap> taps;
  std::vector<Output> outputs;

  std::size_t most_steps() const { return steps.value_or(limits::steps); }
  /// The values in a step of all inputs.
  std::size_t input_size() const { return first_column(*this, from_input(inputs.size())); }
  /// Whether the scales were chosen for input that is constant over time.
  bool has_constant_input() const { return std::ranges::all_of(inputs, &Input::constant); }

  bool operator==(const Program&) const = default;
};

inline std::size_t start_step(const Program& program, std::size_t source) {
  return is_input(source) ? 0 : program.populations[source].start_step;
}

/// Returns a projection's delay in the model's time: its target's own step t receives its source's
/// own step t - lag. A valid program has no negative lag.
std::int64_t lag_steps(const Program& program, const Projection& projection);

/// Returns whether shifting each of a projection's products, and not their sum, could change it.
bool rounds_its_sum(const Projection& projection);

/// Returns whether several of a population's neurons stand for one of the model's.
bool has_copies(const Program& program, std::size_t population);

/// Whether a population is cleared before its first step, and in no other of the program's.
bool clears_only_between_samples(const Program& program, const Population& population);

/// Makes such a population start at zero, and never be cleared.
void drop_clearing(Population& population);

/// Returns what messages call a source.
std::string source_name(const Program& program, std::size_t source);

/// Returns the values that a source can send, whatever its input.
Range message_range(const Program& program, std::size_t source);

/// Returns the latest start of any population.
std::size_t latency_steps(const Program& program);

}  // namespace lifc
