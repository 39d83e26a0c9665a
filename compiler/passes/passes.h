#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "backends/target/target.h"
#include "models/network/network.h"

// The rewrites of a float network, in the order in which the pipeline calls them. Each keeps what
// the taps read, up to float rounding, or says in a note what it changed.

namespace lifc {

using Notes = std::vector<std::string>;

/// Drops the projections and biases that cannot act within `steps`, and all-zero projections.
/// Stores synapses with delays of their own once. Returns whether any could not act.
bool prune(Network& network, std::size_t steps);

/// Builds each maximum from neurons, and makes a junction that sums spikes send them as a count, so
/// that the weights after it are stored once. Returns the junctions that must stay, by name.
std::set<std::string> lower_pools_and_sums(Network& network);

/// Removes each other junction that no tap reads, by composing the weights on both its sides,
/// unless a neuron would then have more than `most_fan_in` sources.
void fuse_junctions(Network& network, Notes& notes, const std::set<std::string>& staying = {},
                    std::optional<std::size_t> most_fan_in = {});

/// Makes every gain 1.
void fold_gains(Network& network, Notes& notes);

/// Where an output is only a factor times the potentials of a node that does not fire, as a mean
/// over time is, reads it from that node, which then need not send them. Requires folded gains.
void fold_output_factors(Network& network);

/// Splits each population into one for every number that `groups` gives its neurons. An empty entry
/// leaves it whole. `reason` completes the note "... is split into N populations, ...".
void split_populations(Network& network, const std::vector<std::vector<std::size_t>>& groups,
                       std::string_view reason, Notes& notes);

/// Returns for each population the earliest start step that gives every projection, and every
/// bias, a delay of at least one step. Throws if a loop or a delay rules that out.
std::vector<std::size_t> retime(const Network& network, const Target& target);

/// Returns a projection's delay on the chip, given the start steps.
std::size_t retimed_delay(const FloatProjection& projection,
                          const std::vector<std::size_t>& starts);

}  // namespace lifc
