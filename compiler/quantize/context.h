#pragma once

#include <cstddef>
#include <vector>

#include "backends/target/target.h"
#include "compiler/quantize/grid.h"
#include "compiler/quantize/profile.h"
#include "models/network/network.h"

namespace lifc {

/// A lowered network and all that its quantization rests on.
struct QuantizeContext {
  const Network& network;
  const Target& target;
  const std::vector<Input>& inputs;
  const Profile& profile;
  /// Whether weights are fitted to data, which lets them be clipped.
  bool fits_weights = false;
  bool whole_products = false;
  std::size_t threads = 1;
  /// Per projection.
  std::vector<WeightGrid> grids;
  /// Per population: the indices of the projections onto it, and whether it sends graded values.
  std::vector<std::vector<std::size_t>> incoming;
  std::vector<bool> graded;

  bool is_stock(std::size_t population) const { return network.populations[population].form.stock; }
  bool is_graded(std::size_t source) const { return !is_input(source) && graded[source]; }
  bool is_relay(std::size_t source) const { return is_graded(source) && is_stock(source); }
  /// Returns the levels per unit of a message that is not graded.
  double levels_of(std::size_t source, std::size_t neuron) const {
    return is_input(source) ? inputs[input_index(source)].scale_of(neuron) : 1;
  }
  /// Returns how many stock neurons stand for one of the population's; see copies.h.
  std::uint32_t copies_of(std::size_t population, std::size_t neuron) const;
  bool has_fixed_shift(const FloatProjection& projection) const;

  /// Returns the largest magnitude, in the model's units, for which a neuron's messages are proven
  /// not to wrap a sum. A relay's include its zero point.
  double message_limit(std::size_t source, std::size_t neuron) const;
};

/// A stock neuron's threshold may be raised by this many levels to keep a tie from firing it.
inline constexpr int tie_room = 2;

/// A projection's sum stays below this, which leaves room for rounding under 2^31.
inline constexpr double sum_limit = 0x1p30;

}  // namespace lifc
