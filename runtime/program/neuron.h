#pragma once

#include <cmath>
#include <cstddef>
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

  /// Returns what a neuron sends at this potential. It never falls as the potential rises.
  template <class Potential>
  Potential spikes_at(std::size_t neuron, Potential potential) const {
    const Potential level = threshold[neuron];
    if (comparison == Comparison::gt ? potential <= level : potential < level) return 0;
    if (message == Message::spike) return 1;
    if constexpr (std::is_integral_v<Potential>) {
      return potential / level;
    } else {
      return std::floor(potential / level);
    }
  }

  bool operator==(const BasicFiring&) const = default;
};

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
