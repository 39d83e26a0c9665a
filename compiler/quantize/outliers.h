#pragma once

#include "backends/target/target.h"
#include "compiler/passes/passes.h"
#include "compiler/quantize/profile.h"
#include "models/network/network.h"

// Rewrites that keep a few extreme neurons or weights from setting the scale of all the others.

namespace lifc {

/// Where stock neurons are scaled to one threshold, the one with the widest range sets it. This
/// splits such populations by range, and returns whether there were any.
bool split_by_range(Network& network, const Profile& measured, Notes& notes);

/// Moves weights that are far larger than those that carry most of a neuron's drive to a projection
/// of their own, which gets its own shift. Those of idle sources are limited to what the neuron's
/// range can take.
void split_large_weights(Network& network, const Target& target, const std::vector<Input>& inputs,
                         const Profile& profile, Notes& notes);

}  // namespace lifc
