#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "compiler/evaluate/dataset.h"
#include "compiler/evaluate/loss.h"
#include "compiler/evaluate/score.h"
#include "models/network/network.h"
#include "runtime/device/device.h"
#include "runtime/program/input_quantizer.h"
#include "runtime/program/program.h"
#include "runtime/trace/trace.h"

namespace lifc {

struct VerifyOptions {
  /// How many of the first samples go through the reference.
  std::size_t exact_samples = 8;
  Device* device = nullptr;
  std::size_t threads = 1;
  /// Names no node.
  Reading reading;
  /// Sees each batch with its quantized input; of a sample in pieces, only the first.
  std::function<void(const Batch&, const Samples<std::int32_t>&)> on_batch = [](auto&, auto&) {};
};

/// A comparison with the reference, which has no tolerance.
struct ExactCheck {
  std::size_t samples = 0;
  /// Spikes of every population, and the potentials that the output needs.
  std::uint64_t values = 0;
  std::uint64_t mismatches = 0;
  /// Absent if only the engine's counts of overflows differ.
  std::optional<Difference> first;
};

struct Verification {
  std::size_t samples = 0;
  Loss loss;
  Score in_float;
  Score in_fixed;
  /// See `classifies`.
  bool classifies = true;
  /// What shows that the output does not depend on the input, if anything does.
  std::string unresponsive;
  /// Has seen all the data.
  std::optional<InputQuantizer> quantizer;
  std::uint64_t overflows = 0;
  ExactCheck engine;
  std::optional<ExactCheck> device;
  std::vector<std::string> warnings;
  /// The quantized input of a few samples, from which cost can be estimated.
  Samples<std::int32_t> some_levels;
  /// What `CostSamples` keeps.
  Samples<std::int32_t> cost_levels;

  /// What fixed point takes from the accuracy or R², if there are labels or targets.
  std::optional<double> drop() const;
};

/// Returns whether the outputs are likely to be meant as classes, rather than as values.
bool classifies(const Readout& readout, const Dataset& data);

/// Measures what fixed point loses against float on all the data, and checks the engine and the
/// device against the reference on its first samples. Without a network, nothing is lost.
Verification verify(const Network* network, const Program& program, Dataset& data,
                    const VerifyOptions& options);

}  // namespace lifc
