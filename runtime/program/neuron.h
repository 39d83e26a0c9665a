#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

// The neuron's terms, which `FloatPopulation` and the integer `Population` share. Both give their
// parts the same names, so that one function serves either.

namespace lifc {

enum class Comparison { gt, ge };

/// With v the new potential, u' the previous step's, s the message and [x] the comparison of x with
/// the threshold T, the potential u that a step leaves is:
enum class Reset {
  subtract,           ///< s = [v]; u = v - T s
  subtract_delayed,   ///< u = v - T [u']; s = [u]
  subtract_no_delay,  ///< s = [v - T [u']]; u = v - T s
  zero,               ///< s = [v]; u = the reset value if s, otherwise v
  none,               ///< s = [v]; u = v
  zero_delayed,       ///< u = the reset value if [u'], otherwise v; s = [u]
};

/// What a neuron that fires sends.
enum class Message {
  spike,  ///< 1
  count,  ///< how many whole thresholds the potential holds; thresholds must be positive
};

/// Adds `values` to the neurons' drive in each of their own steps from `first_step` on.
template <class T>
struct TimedBias {
  std::size_t first_step = 0;
  std::vector<T> values;

  bool operator==(const TimedBias&) const = default;
};

template <class T>
struct BasicFiring {
  /// Per neuron.
  std::vector<T> threshold;
  Comparison comparison = Comparison::gt;
  Reset reset = Reset::zero;
  /// Per neuron; only `Reset::zero` reads it.
  std::vector<T> reset_value;
  Message message = Message::spike;
  /// The most that a count can be.
  std::optional<std::int32_t> max_spikes;

  /// Returns what a neuron sends at this potential. It never falls as the potential rises.
  template <class Potential>
  Potential spikes_at(std::size_t neuron, Potential potential) const {
    const Potential level = threshold[neuron];
    if (comparison == Comparison::gt ? potential <= level : potential < level) return 0;
    if (message == Message::spike) return 1;
    Potential count = potential / level;
    if constexpr (!std::is_integral_v<Potential>) count = std::floor(count);
    return max_spikes ? std::min(count, static_cast<Potential>(*max_spikes)) : count;
  }

  bool operator==(const BasicFiring&) const = default;
};

/// What a term adds to: the new voltage, the new adaptation, or this step's threshold.
enum class TermTarget { voltage, adaptation, threshold };

/// What it multiplies: the states that the last step left, this step's current, or 1.
enum class TermSource { voltage, adaptation, inflow, one };

template <class T>
struct Term {
  TermTarget to = TermTarget::voltage;
  TermSource from = TermSource::one;
  /// Whether it counts only in the step after a spike.
  bool after_spike = false;
  /// Per neuron.
  std::vector<T> factors;

  bool operator==(const Term&) const = default;
};

/// A second state, which is nothing but the sum of its terms. Adaptive LIF, LSNN, a threshold that
/// rises and the alpha neuron are settings of it. Terms also state the reset, so the neuron sends
/// single spikes and has `Reset::none`.
template <class T>
struct Adaptation {
  /// No two differ only in their factors.
  std::vector<Term<T>> terms;
  std::vector<T> initial;

  bool operator==(const Adaptation&) const = default;
};

/// An integer factor has this many bits below the point, and a magnitude of at most `max_factor`,
/// so that sums fit 64 bits. One from `one` is whole, and has any size. Sums round to nearest.
inline constexpr int factor_bits = 24;
inline constexpr std::int32_t max_factor = 1 << 29;

/// Returns the sum of a neuron's timed biases in one of its own steps.
template <class Sum, class AnyPopulation>
Sum bias_at(const AnyPopulation& population, std::size_t neuron, std::size_t step) {
  Sum sum = 0;
  for (const auto& bias : population.biases)
    sum += step >= bias.first_step ? bias.values[neuron] : 0;
  return sum;
}

/// Calls visit(values) for each of a population's vectors with a value per neuron. Whatever splits,
/// reorders, copies or checks neurons goes through this.
template <class AnyPopulation, class Visit>
void for_each_per_neuron(AnyPopulation& population, Visit visit) {
  for (auto& bias : population.biases) visit(bias.values);
  if constexpr (requires { population.gain; }) visit(population.gain);
  if (auto& stage = population.current) visit(stage->keep), visit(stage->initial);
  visit(population.voltage.keep), visit(population.voltage.initial);
  visit(population.voltage_bias);
  if (auto& firing = population.firing) visit(firing->threshold), visit(firing->reset_value);
  if (population.floor) visit(*population.floor);
  if (auto& adaptation = population.adaptation) {
    visit(adaptation->initial);
    for (auto& term : adaptation->terms) visit(term.factors);
  }
}

/// Makes each value k the former value `indices[k]`.
template <class T, class Indices>
void pick(std::vector<T>& values, const Indices& indices) {
  std::vector<T> picked;
  picked.reserve(indices.size());
  for (const std::size_t i : indices) picked.push_back(values[i]);
  values = std::move(picked);
}

/// Makes each neuron k the former neuron `indices[k]`.
template <class AnyPopulation, class Indices>
void pick_neurons(AnyPopulation& population, const Indices& indices) {
  population.size = indices.size();
  for_each_per_neuron(population, [&](auto& values) { pick(values, indices); });
}

}  // namespace lifc
