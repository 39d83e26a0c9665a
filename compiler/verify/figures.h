#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "compiler/evaluate/dataset.h"
#include "models/nir/model.h"
#include "runtime/program/program.h"

// NeuroBench's figures. They are counted on the model's own layers, whatever a target makes of
// them.

namespace lifc {

struct LayerFigures {
  std::string name;
  std::size_t weights = 0;
  std::size_t zero_weights = 0;
  /// Per sample.
  double dense = 0;
  double effective = 0;
  /// Whether every message that it got was -1, 0 or 1.
  bool accumulates = true;
  /// False if the program has fused it with another layer, so that its zeros are the float model's.
  bool has_own_zeros = true;
};

struct Figures {
  std::size_t samples = 0;
  std::size_t footprint_bytes = 0;
  double connection_sparsity = 0;
  double activation_sparsity = 0;
  /// Per sample.
  double spikes = 0;
  double dense = 0;
  double effective_acs = 0;
  double effective_macs = 0;
  std::vector<LayerFigures> layers;
};

/// Measures the program if there is one, and otherwise the float model. Without a model, the
/// program's projections are the layers. `see` gets each batch, and returns its levels for a
/// program.
Figures measure_figures(const Model* model, const Program* program, Dataset& data,
                        std::size_t threads,
                        const std::function<Samples<std::int32_t>(const Batch&)>& see);

}  // namespace lifc
