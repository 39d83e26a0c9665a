#pragma once

#include <optional>
#include <string>
#include <vector>

namespace lifc {

/// Of the calibrated drives, the share on which a neuron's integer spike train differs from its
/// float one: with its parameters only rounded, and with them tuned.
struct DifferingShares {
  double rounded = 0;
  double tuned = 0;

  bool operator==(const DifferingShares&) const = default;
};

/// The decays that the compiler gave one of the model's nodes, and how it made up for them. Each
/// vector is per neuron.
struct Tuning {
  std::string node;
  /// Empty without a current stage.
  std::vector<float> current_decay;
  std::vector<float> voltage_decay;
  /// Multiplies the threshold, and with it the reset value, leak and initial potential.
  std::vector<float> threshold_factor;
  /// Added to the drive.
  std::vector<float> bias;
  /// Present for a spiking node that was calibrated.
  std::optional<DifferingShares> shares;

  bool operator==(const Tuning&) const = default;
};

}  // namespace lifc
