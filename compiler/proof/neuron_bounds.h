#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "runtime/program/neuron_ranges.h"

namespace lifc::proof {

/// What one neuron, or one value of the input, can do for any input in a box.
struct NeuronBounds {
  /// Per step.
  std::vector<StateRange> states;
  /// Per step: the sum of the messages up to and including it.
  std::vector<Range> totals;
  /// Every train of messages that can occur, if they are known.
  std::vector<std::vector<std::int32_t>> trains;
};

struct LayerBounds {
  /// Whether each neuron sends one and the same message in all steps. The input does, and its
  /// neurons state only their first step.
  bool steady = false;
  std::vector<NeuronBounds> neurons;
};

/// A projection with the bounds of its source.
struct BoundedInput {
  const Projection* projection = nullptr;
  const LayerBounds* source = nullptr;
  std::size_t lag_steps = 0;
};

/// Makes a firing neuron's messages and totals agree with each other.
void reconcile(NeuronBounds& bounds);

double largest_message(const NeuronBounds& bounds);

/// Whether the population is cleared in any of these steps but the first.
bool clears_later(const Population& population, std::size_t steps);

inline double real(std::int64_t value) { return static_cast<double>(value); }

inline double decay_of(const Stage& stage, std::size_t neuron) {
  return std::ldexp(stage.keep[neuron], -stage.decay_bits);
}

/// Bounds the error of doubles in a sum of terms that pass through up to two decays.
class RoundingMargin {
 public:
  /// Takes the most that a term adds in one step.
  void add_term(double size) {
    size_ += std::abs(size);
    operations_ += 2;
  }

  /// Two decays amplify by at most the square of the steps. The 1 makes a bound strict.
  double after(std::size_t steps) const {
    const auto t = static_cast<double>(steps);
    return 1 + 0x1p-52 * (operations_ + 16 * t) * size_ * t * t;
  }

 private:
  /// Initial states, the threshold and the voltage's bias have 32 bits each.
  double size_ = 0x1p34;
  double operations_ = 0;
};

/// Returns, per step, the part of a neuron's current that no message causes: its initial value and
/// biases, widened by what floored shifts and rounded decays can add. Requires no later clearing.
std::vector<RealRange> bias_currents(const Population& population, std::size_t neuron,
                                     const std::vector<BoundedInput>& links, std::size_t steps,
                                     RoundingMargin& margin);

}  // namespace lifc::proof
