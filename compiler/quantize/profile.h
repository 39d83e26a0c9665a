#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "models/network/network.h"
#include "runtime/base/samples.h"
#include "runtime/program/program.h"

namespace lifc {

/// What a population does, per neuron and in the model's units. An input has only messages. Every
/// range includes zero.
struct Activity {
  std::vector<RealRange> drive;
  std::vector<RealRange> current;
  std::vector<RealRange> voltage;
  std::vector<RealRange> adaptation;
  std::vector<RealRange> messages;
  /// Of the messages, over samples and steps.
  std::vector<double> mean;
  std::vector<double> mean_square;

  explicit Activity(std::size_t size)
      : drive(size),
        current(size),
        voltage(size),
        adaptation(size),
        messages(size),
        mean(size),
        mean_square(size) {}
};

struct Profile {
  std::vector<Activity> inputs;
  std::vector<Activity> populations;

  explicit Profile(const Network& network);

  const Activity& of(std::size_t source) const {
    return is_input(source) ? inputs[input_index(source)] : populations[source];
  }
};

/// Per population: the most spikes that each neuron can send in a step, or nothing for no limit.
using SpikeLimits = std::vector<std::vector<std::uint32_t>>;

/// Returns ranges that hold for every input within the input's range. Means are zero.
Profile worst_case_profile(const Network& network, const std::vector<Input>& inputs,
                           std::size_t steps, const SpikeLimits& limits, bool is_endless = false);

/// A neuron whose state has no bound.
struct Growth {
  std::size_t population = 0;
  std::size_t neuron = 0;
  bool falls = false;
};

/// Returns the first that lasting input within its range can drive so, if there is one.
std::optional<Growth> find_growth(const Network& network, const std::vector<Input>& inputs);

/// Widens what was measured over so many steps to where slow neurons were heading.
void extend_to_any_length(const Network& network, std::size_t steps, Profile& measured);

/// Returns the ranges that the samples reach, and the means over the first `averaged` of them.
Profile measured_profile(const Network& network, const Samples<float>& samples,
                         std::size_t averaged, std::size_t threads);

/// Returns the ranges to plan for: those measured on so many `samples`, with headroom for unseen
/// ones, but never more than the worst case.
Profile with_headroom(const Network& network, Profile measured, std::size_t samples,
                      const Profile& worst, const SpikeLimits& limits);

}  // namespace lifc
