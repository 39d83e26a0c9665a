#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "compiler/quantize/context.h"

namespace lifc {

struct ExactScales {
  std::vector<double> scales;
  /// Of every projection that was asked for.
  int shift = 0;
  /// See `PopulationScales`.
  std::vector<double> lattice;
};

/// Where each neuron's weights are small whole multiples of one value, as in networks that were
/// constructed or trained quantized, returns scales within `caps` at which no weight is rounded.
/// Such neurons reach their thresholds exactly, so the least error could change their spikes.
/// `projections` lead to `population` from spikes or the input.
std::optional<ExactScales> find_exact_scales(const QuantizeContext& context, std::size_t population,
                                             const std::vector<std::size_t>& projections,
                                             const std::vector<double>& caps, std::size_t run);

}  // namespace lifc
