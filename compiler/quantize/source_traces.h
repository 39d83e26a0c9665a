#pragma once

#include <cstddef>
#include <map>
#include <utility>
#include <vector>

#include "compiler/passes/replay.h"
#include "compiler/quantize/calibration.h"
#include "models/network/network.h"
#include "runtime/base/samples.h"

namespace lifc {

/// What a source's messages add up to in a target's potential, at a few steps of each sample: their
/// mean over the past, weighted by the target's decay.
struct SourceTraces {
  std::size_t rows = 0;
  /// [rows][source neurons], less each neuron's mean: in the float network, and in the network
  /// whose earlier layers are already rounded.
  std::vector<float> exact;
  std::vector<float> seen;
  /// Per source neuron: its mean in the second less its mean in the first.
  std::vector<double> mean_shift;
};

/// By source and delay. All have the same rows.
using TraceSet = std::map<std::pair<std::size_t, std::size_t>, SourceTraces>;

/// Follows a network and its rounded twin, which differs only in weights and biases, through as
/// many fitted samples as modest time and memory allow.
class Tracer {
 public:
  /// `exact` must outlive it.
  Tracer(const Network& exact, const Calibration& calibration, std::size_t threads);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() = default;

  /// Measures the sources of the given projections. `is_final` is for `Replay::settle`.
  TraceSet trace(const Network& rounded, const std::vector<std::size_t>& projections,
                 const std::vector<bool>& is_final);

 private:
  const Network& exact_;
  Samples<float> samples_;
  Replay of_exact_;
  Replay of_rounded_;
};

}  // namespace lifc
