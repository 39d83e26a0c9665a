#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "models/theory/exact.h"
#include "runtime/program/vocabulary.h"

namespace lifc::theory {

inline constexpr std::size_t max_neuron_steps = 256;

/// A neuron under a constant drive. It fires when its potential is at least the threshold.
struct Neuron {
  /// From 0 to 1.
  Rational beta = 1;
  /// Positive.
  Rational theta = 1;
  Rational initial_potential = 0;
  Reset reset = Reset::subtract;
};

/// A spike train as a step function of the drive.
struct Breakpoints {
  /// Ascending.
  std::vector<Rational> drives;
  /// Below the first drive, and from each on. A train has a '0' or '1' for each step.
  std::vector<std::string> trains;
};

Breakpoints breakpoints(const Neuron& neuron, std::size_t steps);

struct Shifts {
  /// For each step, the least drive that would fire in it after the same past: the g of Figure 3
  /// of "Time to Spike?".
  std::vector<Rational> values;
  std::string train;
};

Shifts shifts(const Neuron& neuron, const Rational& drive, std::size_t steps);

}  // namespace lifc::theory
