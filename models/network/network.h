#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/program/vocabulary.h"
#include "runtime/program/weights.h"

// The float IR: a discrete-time network in the model's own time and units.

namespace lifc {

struct FloatFiring {
  /// Per neuron.
  std::vector<float> threshold;
  Comparison comparison = Comparison::gt;
  Reset reset = Reset::zero;
  /// Per neuron; only `Reset::zero` reads it.
  std::vector<float> reset_value;
  Message message = Message::spike;

  bool operator==(const FloatFiring&) const = default;
};

/// In each step a neuron computes
///   drive   = gain * (sum of projections + timed biases)
///   current = current_decay * current + drive                 without the stage: the drive
///   voltage = voltage_decay * voltage + current + voltage_bias
/// and then fires. Without `firing` its message is its voltage. Every vector is per neuron.
struct FloatPopulation {
  std::string name;
  std::size_t size = 0;
  /// In strictly ascending order of first step.
  std::vector<TimedBias<float>> biases;
  std::vector<float> gain;
  /// From 0 to 1. Empty without a current stage. The current starts at zero.
  std::vector<float> current_decay;
  /// From 0 to 1: the paper's beta.
  std::vector<float> voltage_decay;
  std::vector<float> voltage_bias;
  std::vector<float> initial_voltage;
  std::optional<FloatFiring> firing;

  bool has_current() const { return !current_decay.empty(); }

  bool operator==(const FloatPopulation&) const = default;
};

struct FloatProjection {
  std::string name;
  /// A population's index, or `from_input`.
  std::size_t source = from_input;
  std::size_t target = 0;
  std::size_t delay_steps = 0;
  Weights<float> weights;

  bool operator==(const FloatProjection&) const = default;
};

struct Network {
  std::vector<std::size_t> input_shape;
  /// A projection without delay leads to a later population, so these form no cycle.
  std::vector<FloatPopulation> populations;
  std::vector<FloatProjection> projections;
  std::vector<Tap> taps;
  Output output;

  std::size_t input_size() const;

  bool operator==(const Network&) const = default;
};

/// Returns a junction: a population without memory or firing, which passes its drive on. One
/// stands between consecutive linear nodes; callers set further fields to make a neuron of it.
FloatPopulation junction(std::string name, std::size_t size);

/// Returns whether the population neither fires nor remembers.
bool is_junction(const FloatPopulation& population);

/// Adds `values` to the population's bias from `first_step` on.
void add_bias(FloatPopulation& population, std::size_t first_step,
              const std::vector<float>& values);

/// Keeps the populations that `order` lists, in that order, and renumbers what refers to them.
/// Projections and taps that touch another population go with it; the output's tap must stay.
void select_populations(Network& network, const std::vector<std::size_t>& order);

/// Reorders the populations so that every projection without delay leads to a later one, and
/// otherwise keeps their order. Throws if such projections form a cycle.
void sort_populations(Network& network);

/// Throws unless the network is well formed and all its values are finite.
void validate(const Network& network);

}  // namespace lifc
