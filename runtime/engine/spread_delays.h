#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "runtime/engine/kernels.h"

namespace lifc::engine {

struct DelayedConnection {
  Connection connection;
  /// Counted from the shortest lag among them.
  std::size_t further_steps = 0;
};

/// Joins sparse projections between the same two layers, which is how a program holds a delay per
/// synapse. Each event is followed once, into the sums of the steps to come. Returns null unless
/// that is exact, given that the terms add up within 32 bits.
std::unique_ptr<const Synapses> spread_delays(std::span<const DelayedConnection> parts);

}  // namespace lifc::engine
