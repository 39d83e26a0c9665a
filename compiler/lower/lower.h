#pragma once

#include <cstddef>
#include <vector>

#include "compiler/passes/passes.h"

// Rebuilds a network in canonical form from what a chip has. `choose_forms` alone reads the chip's
// capabilities. The other passes, and the quantizer, go by the forms, and skip an untagged
// population.

namespace lifc {

/// Tags each population with its form, and makes the two rewrites for a stock neuron that are not
/// exact: one spike per step where it `loses_spike_counts`, and `subtract` for `subtract-no-delay`.
/// Throws for a feature that the target lacks.
void choose_forms(Network& network, const Target& target, Notes& notes);

/// Returns the part of the form that all populations on a target share.
Form form_on(const Target& target);

/// Whether a stock neuron cannot send the population's several spikes a step. It does that through
/// copies with rising thresholds, and a reset to zero would reach only those that fire.
bool loses_spike_counts(const FloatPopulation& population);

/// Moves the decays that a stock neuron would hold to at most `groups` pairs of values for each
/// population.
void cluster_decays(Network& network, std::size_t groups, std::size_t steps, Notes& notes);

/// Rebuilds populations from stock neurons and relays; see `Capabilities::stock_neuron`. Each is
/// split into one for every pair of decays that it holds. Neurons with a threshold of zero go apart
/// too, since that cannot be met by a scale or an offset.
void lower_to_stock_neurons(Network& network, Notes& notes);

/// Sends each rigid convolution of a finely graded input through a relay, whose wide drive can take
/// the unshifted sums and whose outgoing projection can shift them. Then gives a sparse form to
/// those that the chip cannot run.
void lower_convolutions(Network& network, const Target& target, const std::vector<Input>& inputs,
                        Notes& notes);

}  // namespace lifc
