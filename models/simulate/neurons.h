#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <vector>

#include "models/network/network.h"
#include "models/simulate/lanes.h"

namespace lifc::simulate {

/// A population's parameters. Nothing reads what the padding computes.
struct Neurons {
  explicit Neurons(const FloatPopulation& population);

  struct Bias {
    std::size_t first_step = 0;
    Floats values;
  };

  std::size_t size;
  std::vector<Bias> biases;
  Parameter gain;
  bool has_gain;
  /// Empty without a current stage.
  Floats current_decay;
  Parameter voltage_decay;
  Parameter voltage_bias;
  Floats initial_voltage;
  /// Absent, with the arrays below, unless the neurons fire.
  std::optional<Reset> reset;
  Message message = Message::spike;
  Parameter threshold;
  /// The largest potential that does not fire, which makes both comparisons strict.
  Parameter quiet_voltage;
  Parameter reset_value;
  float max_spikes = std::numeric_limits<float>::infinity();
  /// Empty if there is none.
  Floats floor;

  struct PaddedTerm {
    TermTarget to;
    TermSource from;
    bool after_spike;
    Floats factors;
  };

  /// Both are empty without adaptation.
  std::vector<PaddedTerm> terms;
  Floats initial_adaptation;
};

/// The state of one population in one sample.
struct NeuronState {
  /// Empty without a current stage.
  Floats current;
  Floats peak_voltage;
  Floats voltage;
  /// Both are empty without adaptation.
  Floats adaptation;
  Floats spikes;

  /// Returns to the state before the first step.
  void restart(const Neurons& neurons);
};

/// Adds the biases of `step` to the projections' sums, and applies the gain.
void finish_drive(const Neurons& neurons, std::size_t step, float* drive);

/// Takes one step with the given drive, and writes the messages. Both are padded and aligned.
void step_neurons(const Neurons& neurons, const float* drive, NeuronState& state, float* messages);

}  // namespace lifc::simulate
