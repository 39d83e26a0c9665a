#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "compiler/quantize/context.h"

namespace lifc {

/// A neuron's integer drive is scale * (the model's drive) + zero. Only relays have a zero point.
struct PopulationScales {
  std::vector<double> scale;
  std::vector<std::int32_t> zero;
  /// Whether its weights from spikes and the input need no rounding, and so no correction.
  bool exact_weights = false;
  /// Empty, or per neuron: its potential is always a multiple of this many levels, if that is not
  /// 0.
  std::vector<double> lattice;
  /// How many consecutive neurons must share a scale.
  std::size_t run = 1;
};

struct Scales {
  std::vector<PopulationScales> populations;
  /// Per projection. Absent where the least shift that fits is the best.
  std::vector<std::optional<int>> shifts;
  /// For a projection out of a pooled population, what its weights are multiples of.
  std::map<const FloatProjection*, double> pool_steps;

  /// Returns the integer levels per unit of a neuron's messages.
  double message_scale(const QuantizeContext& context, std::size_t source,
                       std::size_t neuron) const {
    return context.is_graded(source) ? populations[source].scale[neuron]
                                     : context.levels_of(source, neuron);
  }
};

/// Gives each neuron the largest scale that its ranges allow, unless a smaller one with finer
/// weights has less expected rounding error.
Scales choose_scales(const QuantizeContext& context);

/// Keeps scales that training has moved, and so the integer weights. Where a range has outgrown its
/// scale, it halves the scale and lowers the shifts.
Scales keep_scales(const QuantizeContext& context, Scales trained);

}  // namespace lifc
