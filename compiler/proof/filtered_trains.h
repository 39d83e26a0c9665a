#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "compiler/proof/neuron_bounds.h"

namespace lifc::proof {

/// Tightens the bounds of one population's neurons. A spike that may come a step early or late
/// leaves two steps unknown, but hardly changes the potential that it adds to; so this bounds each
/// source's train as the neuron's decays filter it, and from that the neuron's count of spikes.
class FilteredTrains {
 public:
  /// The arguments must outlive it.
  FilteredTrains(const Population& population, const Incoming& incoming,
                 const std::vector<BoundedInput>& links, std::size_t steps);

  /// Requires `bounds` from steps in which nothing can overflow or wrap. Leaves them as they are if
  /// the neuron is not linear up to a subtracting reset.
  void tighten(std::size_t neuron, NeuronBounds& bounds);

 private:
  struct LinearForm;

  /// One source neuron's messages after both of a target's decays.
  struct Filtered {
    std::pair<double, double> decays{-1, -1};
    std::vector<RealRange> values;
    double largest_message = 0;
  };

  const Filtered& filtered(std::size_t link, std::size_t source, const LinearForm& form);
  std::vector<RealRange> free_potentials(std::size_t neuron, const LinearForm& form,
                                         const NeuronBounds& bounds);

  const Population& population_;
  const Incoming& incoming_;
  const std::vector<BoundedInput>& links_;
  std::size_t steps_;
  /// By link and source neuron, for the decays that were last asked for.
  std::vector<std::vector<Filtered>> cache_;
};

}  // namespace lifc::proof
