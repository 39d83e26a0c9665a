#pragma once

#include <cstddef>
#include <vector>

#include "compiler/passes/passes.h"
#include "compiler/pipeline/compile.h"
#include "compiler/quantize/calibration.h"
#include "compiler/tuning/tuning.h"

namespace lifc {

/// What all the candidates of one compile start from.
struct Groundwork {
  /// In canonical form, and tagged for the target.
  const Network& network;
  const Target& target;
  const CompileOptions& options;
  /// Noise, unless the options have calibration data.
  const Calibration& data;
  MeanDrives drives;
};

/// The choices in which candidates differ.
struct Recipe {
  std::vector<Input> inputs;
  int weight_bits = 0;
  std::size_t decay_groups = 0;
  /// Whether decays are tuned and weights fitted, where that wins, or all are rounded to nearest.
  bool refines = true;
  /// See `QuantizeOptions`.
  bool whole_products = false;

  bool operator==(const Recipe&) const = default;
};

struct Candidate {
  Recipe recipe;
  Program program;
  /// See `ProgramFile::is_cut`.
  bool is_cut = false;
  Notes notes;
  std::vector<TuningChoice> tunings;
};

/// Runs the passes from tuning to the target's check, in order.
Candidate make_candidate(const Groundwork& ground, const Recipe& recipe);

}  // namespace lifc
