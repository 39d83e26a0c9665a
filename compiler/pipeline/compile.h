#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "backends/target/target.h"
#include "compiler/evaluate/self_check.h"
#include "compiler/mapping/mapping.h"
#include "compiler/quantize/calibration.h"
#include "models/network/network.h"
#include "runtime/base/samples.h"
#include "runtime/schema/program_file.h"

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
  /// Other inputs take theirs from the calibration data.
  InputRanges input_ranges;
  /// Into how many populations a node's per-neuron decays may split it, on a target that shares
  /// them. Chosen by measured loss if absent.
  std::optional<std::size_t> decay_groups;
  MappingOptions mapping;
  std::size_t threads = 1;
  /// Called with the name of each stage as it starts.
  std::function<void(std::string_view)> on_stage = [](std::string_view) {};
  /// Whether the program is continuous. `steps` is then the length of a calibration sample.
  bool endless = false;
  /// Whether such a program may have a neuron that can grow without bound.
  bool allows_growth = false;
  /// Whether the result keeps what training starts from.
  bool for_training = false;

  std::size_t most_steps() const { return endless ? limits::steps : steps; }
};

/// Returns whether the options ask for less than the default precision, and so expect a loss.
bool asks_for_less(const Target& target, const CompileOptions& options);

struct Lowered;

/// A program on its way to a compiled directory.
struct Compilation : ProgramFile {
  /// The quantized calibration samples, if any.
  Samples<std::int32_t> levels;
  /// On calibration samples, or without them on noise if that is quick.
  std::optional<SelfCheck> check;
  std::vector<EmittedFile> emitted;
  /// Null unless it is `for_training`.
  std::shared_ptr<const Lowered> lowered;
};

/// Returns the network with its linear nodes fused and its gains folded, which is exact. Tunings
/// refer to this form.
Network canonical_form(Network network, const Target& target, std::size_t steps,
                       std::vector<std::string>& notes);

/// Runs the passes from a float network to a program in the target's formats, with its notes and
/// tunings. Throws if the target cannot run the network, but leaves it to the caller to act on the
/// self-check.
Compilation quantize_model(const Network& network, const Target& target,
                           const CompileOptions& options);

/// Checks the program against the target, bounds its overflow, maps it and emits it. It needs only
/// the program, so an integer model enters here, and it changes no value of it.
void finish(Compilation& compilation, const Target& target, const CompileOptions& options = {});

}  // namespace lifc
