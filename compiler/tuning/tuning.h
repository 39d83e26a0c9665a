#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "backends/target/target.h"
#include "compiler/passes/passes.h"
#include "models/network/network.h"
#include "runtime/base/samples.h"
#include "runtime/program/tuning.h"

// Chooses each neuron's decay from the target's integers, and a threshold and bias that make up for
// the difference. All networks here are in canonical form.

namespace lifc {

/// Per population, each neuron's drive averaged over the steps of a sample, as constant samples.
using MeanDrives = std::vector<Samples<float>>;

/// Measures as many of the first `usable` samples as the statistics need, evenly spaced.
MeanDrives mean_drives(const Network& network, const Samples<float>& samples, std::size_t usable);

struct TuningOptions {
  std::size_t steps = 0;
  /// The target's own width if absent.
  std::optional<int> decay_bits;
  /// If false, decays are only rounded.
  bool search = true;
  /// Empty without calibration.
  const MeanDrives& drives;
};

struct TuningChoice {
  std::size_t population = 0;
  Tuning rounded;
  Tuning tuned;
};

/// `clustered` is `network` with the decays that the target's sharing allows. Neurons that share a
/// decay there still do in the result.
std::vector<TuningChoice> choose_tunings(const Network& network, const Network& clustered,
                                         const Target& target, const TuningOptions& options,
                                         Notes& notes);

/// Takes back, node by node, each tuning that does no better on the samples than rounding alone.
void keep_better_tunings(const Network& network, const Samples<float>& samples, std::size_t threads,
                         std::vector<TuningChoice>& choices);

/// Requires a tuning of the population's size.
void apply_tuning(FloatPopulation& population, const Tuning& tuning);

/// Holds each calibrated drive constant, and compares the float neuron's train with that of an
/// integer neuron with the program's scales and the target's decay arithmetic. Absent for a node
/// that does not spike, or without drives.
std::optional<DifferingShares> measure_shares(const Network& network, const TuningChoice& choice,
                                              const Program& program, const Target& target,
                                              const MeanDrives& drives);

}  // namespace lifc
