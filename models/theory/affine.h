#pragma once

#include <array>
#include <cmath>
#include <cstddef>

#include "models/network/network.h"
#include "models/network/symbolic.h"
#include "models/theory/exact.h"

// Where all earlier spikes are fixed, a neuron's state is an affine function of the position in
// the plane. Here are that function, exactly and in doubles, and the neuron's step on either.

namespace lifc::theory {

/// The index of the constant among the terms {a, b, c} of a x + b y + c.
inline constexpr std::size_t constant_term = 2;

struct ExactAffine {
  std::array<Rational, 3> terms;

  void scale(double factor) {
    if (factor == 1) return;
    const Rational exact(factor);
    for (Rational& term : terms) term *= exact;
  }
  void add(const ExactAffine& other) {
    for (std::size_t k = 0; k < 3; ++k) terms[k] += other.terms[k];
  }
  void add_constant(double value) {
    if (value != 0) terms[constant_term] += Rational(value);
  }
};

/// Twice the largest relative error of one operation on doubles.
inline constexpr double roundoff = 0x1p-52;
/// More than an underflow can lose.
inline constexpr double underflow = 1e-300;

/// Each term lies within its `errors` of the exact one, but for the rounding of the errors
/// themselves, which a reader covers by doubling them. An overflow leaves an error that is not
/// finite.
struct RoundedAffine {
  std::array<double, 3> terms{};
  std::array<double, 3> errors{};

  void scale(double factor) {
    if (factor == 1) return;
    for (std::size_t k = 0; k < 3; ++k) {
      const double lost = factor != 0 && (terms[k] != 0 || errors[k] != 0) ? underflow : 0;
      terms[k] *= factor;
      errors[k] = errors[k] * std::abs(factor) + std::abs(terms[k]) * roundoff + lost;
    }
  }
  void add(const RoundedAffine& other) {
    for (std::size_t k = 0; k < 3; ++k) {
      terms[k] += other.terms[k];
      errors[k] += other.errors[k] + std::abs(terms[k]) * roundoff;
    }
  }
  void add_constant(double value) {
    terms[constant_term] += value;
    errors[constant_term] += std::abs(terms[constant_term]) * roundoff;
  }
};

/// Takes neuron `i` through a step from its summed projections; see `step_symbolic`.
template <class Affine, class SpikesAt>
void step_affine(const FloatPopulation& population, std::size_t i, std::size_t step, Affine drive,
                 SymbolicState<Affine>& state, SpikesAt&& spikes_at) {
  for (const auto& bias : population.biases) {
    if (bias.first_step <= step) drive.add_constant(bias.values[i]);
  }
  drive.scale(population.gain[i]);
  NeuronConstants<double> neuron{population.current_keep(i),
                                 population.voltage.keep[i],
                                 population.voltage_bias[i],
                                 0,
                                 0,
                                 std::nullopt};
  if (const auto& firing = population.firing) {
    neuron.reset_value = firing->reset_value[i];
    neuron.reset = firing->reset;
    neuron.threshold = firing->threshold[i];
  }
  step_symbolic(neuron, std::move(drive), state, spikes_at);
}

}  // namespace lifc::theory
