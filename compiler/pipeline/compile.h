#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/target/target.h"
#include "compiler/mapping/mapping.h"
#include "compiler/pipeline/self_check.h"
#include "compiler/quantize/input_levels.h"
#include "models/network/network.h"
#include "runtime/base/samples.h"
#include "runtime/program/mapping.h"
#include "runtime/program/program.h"
#include "runtime/program/safety.h"
#include "runtime/program/tuning.h"

namespace lifc {

inline constexpr int default_input_bits = 8;

struct CompileOptions {
  std::size_t steps = 0;
  /// Typical input of `steps` steps. Without it, scales allow for the worst case.
  std::optional<Samples<float>> calibration;
  /// If absent, the target's default, or more where the output needs it. So is `input_bits`.
  std::optional<int> weight_bits;
  /// By the name of a projection, bits that replace `weight_bits`.
  std::map<std::string, int> layer_bits;
  /// Rounds decays as hardware with this few bits would. The target's own width if absent.
  std::optional<int> decay_bits;
  /// Rounds every weight and decay to nearest, as a baseline for what fitting and tuning gain.
  bool plain_rounding = false;
  /// Picks scales at which no input within its range can overflow, at a cost in precision.
  bool no_overflow = false;
  /// Bits of the input's magnitude.
  std::optional<int> input_bits;
  /// Taken from the calibration data if absent.
  std::optional<InputRange> input_range;
  /// Into how many populations a node's per-neuron decays may split it, on a target that shares
  /// them. Chosen by measured loss if absent.
  std::optional<std::size_t> decay_groups;
  MappingOptions mapping;
  std::size_t threads = 1;
  /// Called with the name of each stage as it starts.
  std::function<void(std::string_view)> on_stage = [](std::string_view) {};
};

/// Returns whether the options ask for less than the default precision, and so expect a loss.
bool asks_for_less(const Target& target, const CompileOptions& options);

struct Compilation {
  Program program;
  Mapping mapping;
  /// Where a rewrite was not exact, or had a cost.
  std::vector<std::string> notes;
  /// One for each node with memory or firing.
  std::vector<Tuning> tunings;
  /// One per population.
  std::vector<Safety> safety;
  /// The quantized calibration samples, if any.
  Samples<std::int32_t> levels;
  /// On calibration samples, or without them on noise if that is quick.
  std::optional<SelfCheck> check;
  /// See `asks_for_less`.
  bool reduced_precision = false;
};

/// Returns the network with its linear nodes fused and its gains folded, which is exact and the
/// same for every target. Tunings refer to this form.
Network canonical_form(Network network, std::size_t steps, std::vector<std::string>& notes);

/// Runs every pass in order. Throws if the target cannot run the network, but leaves it to the
/// caller to act on the self-check.
Compilation compile(const Network& network, const Target& target, const CompileOptions& options);

}  // namespace lifc
