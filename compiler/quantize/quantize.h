#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "backends/target/target.h"
#include "compiler/passes/passes.h"
#include "compiler/quantize/calibration.h"
#include "compiler/quantize/profile.h"
#include "compiler/quantize/scales.h"
#include "models/network/network.h"
#include "runtime/program/program.h"

namespace lifc {

/// What `quantize` chose, for training to start from.
struct Choices {
  /// With the shift of every projection.
  Scales scales;
  /// Per projection.
  std::vector<WeightGrid> grids;
  /// The weights and biases that the integers amount to.
  Network rounded;
};

struct QuantizeOptions {
  std::optional<std::size_t> steps;
  std::vector<Input> inputs;
  /// The target's, or `widest_weights`.
  int weight_bits = 8;
  /// By the name of a projection, bits that replace `weight_bits`.
  std::map<std::string, int> layer_bits;
  /// From `retime`.
  std::vector<std::size_t> start_steps;
  /// With samples to fit weights to. Without them each weight is rounded to nearest.
  const Calibration* calibration = nullptr;
  std::size_t threads = 1;
  /// Whether spikes and the input get only shifts that leave every product whole.
  bool whole_products = false;
  /// Null, or the grids and scales to keep; see `keep_scales`.
  const Choices* trained = nullptr;
  /// Null, or where the choices go.
  Choices* choices = nullptr;
};

/// Turns a network that was lowered for the target into a program in the target's formats.
Program quantize(const Network& network, const Target& target, const Profile& profile,
                 const QuantizeOptions& options, Notes& notes);

}  // namespace lifc
