#pragma once

#include <span>
#include <vector>

#include "models/network/network.h"

namespace lifc {

/// The state of one population in one sample.
struct FloatState {
  std::vector<float> current;
  std::vector<float> peak_voltage;
  std::vector<float> voltage;

  /// Returns to the state before the first step.
  void restart(const FloatPopulation& population);
};

/// Takes one step with the given drive, which includes the gain, and writes the messages.
void step_neurons(const FloatPopulation& population, std::span<const float> drive,
                  FloatState& state, std::span<float> messages);

}  // namespace lifc
