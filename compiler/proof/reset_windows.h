#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "compiler/proof/neuron_bounds.h"

namespace lifc::proof {

/// Tightens the counts of neurons that reset to a value. Such a potential is the filtered input
/// since the last spike, so this bounds that sum for every window of steps, from the sources'
/// trains, and follows each step at which the last spike can have been.
class ResetWindows {
 public:
  /// The arguments must outlive it.
  ResetWindows(const Population& population, const Incoming& incoming,
               const std::vector<BoundedInput>& links, std::size_t steps);

  /// Whether the population resets to a value, reads listed trains, and has few enough windows.
  bool applies() const { return applies_; }

  /// Requires that it applies, and `bounds` from steps in which nothing can overflow or wrap.
  void tighten(std::size_t neuron, NeuronBounds& bounds);

 private:
  /// A value for each first and last step, at [first * steps + last].
  using Windows = std::vector<RealRange>;

  struct Cached {
    std::pair<double, double> decays{-1, -1};
    Windows windows;
  };

  Windows potentials(std::size_t neuron);

  const Population& population_;
  const std::vector<BoundedInput>& links_;
  std::size_t steps_;
  bool applies_ = false;
  /// By link and source neuron, for the decays that were last asked for.
  std::vector<std::vector<Cached>> cache_;
};

}  // namespace lifc::proof
