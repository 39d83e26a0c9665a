#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "models/network/network.h"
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

template <class Affine>
struct AffineState {
  Affine current;
  Affine voltage;
};

/// A neuron meets its threshold up to twice in a step.
enum class Stage : std::uint8_t {
  owed,  ///< the previous step's potential, for the resets that come a step late
  sent,
};

/// Takes neuron `i` through the step of `FloatPopulation`, from its summed projections.
/// `spikes_at(stage, potential)` returns the message that a potential causes, at most 2^29.
template <class Affine, class SpikesAt>
void step_affine(const FloatPopulation& population, std::size_t i, std::size_t step, Affine drive,
                 AffineState<Affine>& state, SpikesAt&& spikes_at) {
  for (const auto& bias : population.biases) {
    if (bias.first_step <= step) drive.add_constant(bias.values[i]);
  }
  drive.scale(population.gain[i]);
  if (population.has_current()) {
    state.current.scale(population.current_decay[i]);
    drive.add(state.current);
  }
  state.current = std::move(drive);

  Affine& v = state.voltage;
  const Reset reset = population.firing ? population.firing->reset : Reset::none;
  const bool late = reset == Reset::subtract_delayed || reset == Reset::subtract_no_delay;
  const double owed = late ? spikes_at(Stage::owed, v) : 0;
  v.scale(population.voltage_decay[i]);
  v.add(state.current);
  v.add_constant(population.voltage_bias[i]);
  if (!population.firing) return;

  const double threshold = population.firing->threshold[i];
  v.add_constant(-threshold * owed);
  const double sent = spikes_at(Stage::sent, v);
  if (reset == Reset::subtract || reset == Reset::subtract_no_delay) {
    v.add_constant(-threshold * (sent - owed));
  } else if (reset == Reset::zero && sent != 0) {
    v = {};
    v.add_constant(population.firing->reset_value[i]);
  }
}

}  // namespace lifc::theory
