#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "runtime/program/features.h"
#include "runtime/program/vocabulary.h"
#include "runtime/program/weights.h"

// The float IR: a discrete-time network in the model's own time and units.

namespace lifc {

using FloatFiring = BasicFiring<float>;

/// A state variable that decays to keep * state in each step.
struct FloatStage {
  /// From 0 to 1. The voltage's is the paper's beta.
  std::vector<float> keep;
  std::vector<float> initial;

  bool operator==(const FloatStage&) const = default;
};

/// What a population becomes on its target. Lowering sets it, and later passes read it.
struct Form {
  /// Whether it is built from a chip's fixed neuron and relays; see `Capabilities::stock_neuron`.
  bool stock = false;
  bool current_in_relay = false;
  bool voltage_in_relay = false;
  /// The potential outlasts a spike, so it lives in the stock neuron's current stage.
  bool voltage_in_current = false;
  /// Whether a convolution onto it has no shift; see `RigidConvolution`.
  bool rigid_kernels = false;

  bool operator==(const Form&) const = default;
};

/// In each step a neuron computes
///   drive   = gain * (sum of projections + timed biases)
///   current = current.keep * current + drive       without the stage: the drive
///   voltage = voltage.keep * voltage + current + voltage_bias + the adaptation's terms
/// and then fires. Without `firing` its message is its voltage. Every vector is per neuron.
struct FloatPopulation {
  std::string name;
  std::size_t size = 0;
  /// In strictly ascending order of first step.
  std::vector<TimedBias<float>> biases;
  std::vector<float> gain;
  std::optional<FloatStage> current;
  FloatStage voltage;
  std::vector<float> voltage_bias;
  std::optional<FloatFiring> firing;
  /// The least voltage that meets the threshold.
  std::optional<std::vector<float>> floor;
  std::optional<Adaptation<float>> adaptation;
  /// See `Population`.
  Features further_features = 0;
  Form form;

  float current_keep(std::size_t neuron) const { return current ? current->keep[neuron] : 0; }

  bool operator==(const FloatPopulation&) const = default;
};

struct FloatProjection {
  std::string name;
  /// A population's index, or `from_input(k)`.
  std::size_t source = from_input();
  std::size_t target = 0;
  std::size_t delay_steps = 0;
  Weights<float> weights;
  /// Whether each target gets the largest of its sources' messages, and not their sum. The weights
  /// are then a convolution of ones, with a group for each channel.
  bool takes_max = false;

  bool operator==(const FloatProjection&) const = default;
};

struct FloatInput {
  std::vector<std::size_t> shape;
  std::string name = "input";

  std::size_t size() const;

  bool operator==(const FloatInput&) const = default;
};

struct Network {
  std::vector<FloatInput> inputs;
  /// A projection without delay leads to a later population, so these form no cycle.
  std::vector<FloatPopulation> populations;
  std::vector<FloatProjection> projections;
  std::vector<Tap> taps;
  std::vector<Output> outputs;

  /// The values in a step of all inputs.
  std::size_t input_size() const { return first_column(*this, from_input(inputs.size())); }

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
/// Projections and taps that touch another population go with it; the outputs' taps must stay.
void select_populations(Network& network, const std::vector<std::size_t>& order);

/// Reorders the populations so that every projection without delay leads to a later one, and
/// otherwise keeps their order. Throws if such projections form a cycle.
void sort_populations(Network& network);

/// Throws unless the network is well formed and all its values are finite.
void validate(const Network& network);

}  // namespace lifc
