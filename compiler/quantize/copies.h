#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "compiler/passes/passes.h"
#include "compiler/quantize/context.h"
#include "compiler/quantize/profile.h"
#include "runtime/program/program.h"

// A stock neuron fires once a step. To send several spikes it gets copies, of which the k-th fires
// at k thresholds. All have the same integer weights, and each one's spike is subtracted from all,
// so their potentials stay equal. What the last copy cannot send stays in the potential.

namespace lifc {

/// Returns how many copies each neuron needs, for the most spikes that `measured` saw it send in a
/// step and some more. `measured` may be null.
SpikeLimits count_copies(const Network& network, const Profile* measured, Notes& notes);

/// Returns the neuron that each of a population's stock neurons stands for: first every neuron,
/// then those with a second copy, and so on.
std::vector<std::uint32_t> originals_of(const QuantizeContext& context, std::size_t population);

/// Extends the projections and taps of a program to the copies that its populations have.
void connect_copies(const QuantizeContext& context, Program& program);

}  // namespace lifc
