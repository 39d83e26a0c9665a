#pragma once

#include <cstddef>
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
void prune(Network& network, std::size_t steps);

/// Removes each junction that no tap reads, by composing the weights on both its sides.
void fuse_junctions(Network& network, Notes& notes);

/// Makes every gain 1.
void fold_gains(Network& network, Notes& notes);

/// Where the output is only a factor times the potentials of a node that does not fire, as a mean
/// over time is, reads it from that node, which then need not send them. Requires folded gains.
void fold_output_factors(Network& network);

/// Whether a stock neuron cannot send the population's several spikes a step. It does that through
/// copies with rising thresholds, and a reset to zero would reach only those that fire.
bool loses_spike_counts(const FloatPopulation& population);

/// The two rewrites for a stock neuron that are not exact: one spike per step where it
/// `loses_spike_counts`, and `subtract` for `subtract-no-delay`.
void simplify_firing(Network& network, Notes& notes);

/// Where `lower_to_stock_neurons` keeps a population's state.
struct StockForm {
  bool current_in_relay = false;
  bool voltage_in_relay = false;
  /// The potential outlasts a spike, so it lives in the stock neuron's current stage.
  bool voltage_in_current = false;
};
StockForm stock_form(const Network& network, std::size_t population);

/// Moves the decays that a stock neuron would hold to at most `groups` pairs of values for each
/// population.
void cluster_decays(Network& network, std::size_t groups, std::size_t steps, Notes& notes);

/// Rebuilds every population from stock neurons and relays; see `StockNeuron`. Decays and
/// thresholds may still differ within a population. Requires gains of 1 and simplified firing.
void lower_to_stock_neurons(Network& network, Notes& notes);

/// Splits each population into one for every number that `groups` gives its neurons. An empty entry
/// leaves it whole. `reason` completes the note "... is split into N populations, ...".
void split_populations(Network& network, const std::vector<std::vector<std::size_t>>& groups,
                       std::string_view reason, Notes& notes);

/// Splits each population into one for every pair of decays that it holds. Neurons with a threshold
/// of zero go apart too, since that cannot be met by a scale or an offset.
void split_by_decay(Network& network, Notes& notes);

/// Sends each convolution of a finely graded input through a relay, whose wide drive can take the
/// unshifted sums and whose outgoing projection can shift them.
void relay_input_convolutions(Network& network, const Target& target, const Input& input,
                              Notes& notes);

/// Returns for each population the earliest start step that gives every projection, and every
/// bias, a delay of at least one step. Throws if a loop or a delay rules that out.
std::vector<std::size_t> retime(const Network& network, const Target& target);

/// Returns a projection's delay on the chip, given the start steps.
std::size_t retimed_delay(const FloatProjection& projection,
                          const std::vector<std::size_t>& starts);

/// Gives a sparse form to the convolutions that a target with `RigidConvolution` cannot run.
void expand_convolutions(Network& network, const Target& target,
                         const std::vector<std::size_t>& starts, Notes& notes);

}  // namespace lifc
