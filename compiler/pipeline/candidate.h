#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "compiler/passes/passes.h"
#include "compiler/pipeline/compile.h"
#include "compiler/quantize/calibration.h"
#include "compiler/quantize/profile.h"
#include "compiler/quantize/quantize.h"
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
  /// The latest that were measured on the data. Candidates often differ only after that.
  mutable std::vector<std::pair<Network, Profile>> profiles;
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

/// A network as the quantizer got it, and what it made of it.
struct Lowered {
  Network network;
  /// Its pointers are null.
  QuantizeOptions formats;
  Choices choices;
  /// Some of the calibration samples, and those that the self-check used.
  Samples<float> samples;
  Samples<float> judged;
};

struct Candidate {
  Recipe recipe;
  Program program;
  /// See `ProgramFile::is_cut`.
  bool is_cut = false;
  /// Whether weights were fitted to the data.
  bool is_fitted = false;
  Notes notes;
  std::vector<TuningChoice> tunings;
  std::shared_ptr<const Lowered> lowered;
};

/// Runs the passes from tuning to the target's check, in order.
Candidate make_candidate(const Groundwork& ground, const Recipe& recipe);

/// Quantizes a lowered network once more, after training, on the same grids and with these scales.
Program quantize_trained(const Network& network, const Scales& scales, const Lowered& start,
                         const Target& target);

}  // namespace lifc
