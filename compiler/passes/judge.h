#pragma once

#include <cstddef>
#include <vector>

#include "compiler/passes/replay.h"
#include "models/network/network.h"
#include "runtime/base/samples.h"

namespace lifc {

/// Tells how far a changed network strays from the one that it was made from, population by
/// population.
class Judge {
 public:
  /// The samples must outlive it.
  Judge(const Network& original, const Samples<float>& samples, std::size_t threads);

  /// Returns the squared error in what these populations' neurons send over a sample. `changed` has
  /// the original's populations and connections.
  std::vector<double> errors(const Network& changed,
                             const std::vector<std::size_t>& populations) const;

  /// See `Replay::settle`.
  void settle(const Network& changed, const std::vector<bool>& is_final) {
    replay_.settle(changed, is_final);
  }

 private:
  /// Has an entry for every population, which is empty for the others.
  std::vector<Samples<float>> sums(const Network& network,
                                   const std::vector<std::size_t>& populations) const;

  Replay replay_;
  std::vector<Samples<float>> wanted_;
};

}  // namespace lifc
