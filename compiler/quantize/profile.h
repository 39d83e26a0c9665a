#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "models/network/network.h"
#include "runtime/base/samples.h"
#include "runtime/program/program.h"

namespace lifc {

/// A range of values that includes zero.
struct Interval {
  double low = 0;
  double high = 0;

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  void include(const Interval& other) {
    include(other.low);
    include(other.high);
  }
  double magnitude() const { return std::max(-low, high); }
};

/// What a population does, per neuron and in the model's units. The input has only messages.
struct Activity {
  std::vector<Interval> drive;
  std::vector<Interval> current;
  std::vector<Interval> voltage;
  std::vector<Interval> messages;
  /// Of the messages, over samples and steps.
  std::vector<double> mean;
  std::vector<double> mean_square;

  explicit Activity(std::size_t size)
      : drive(size), current(size), voltage(size), messages(size), mean(size), mean_square(size) {}
};

struct Profile {
  Activity input;
  std::vector<Activity> populations;

  explicit Profile(const Network& network);

  const Activity& of(std::size_t source) const {
    return source == from_input ? input : populations[source];
  }
};

/// Returns ranges that hold for every input within the input's range. Means are zero.
Profile worst_case_profile(const Network& network, const Input& input, std::size_t steps);

/// Returns the ranges to plan for: those that the samples reach, with headroom for unseen samples,
/// but never more than the worst case.
Profile calibrated_profile(const Network& network, const Input& input,
                           const Samples<float>& samples, std::size_t threads);

}  // namespace lifc
