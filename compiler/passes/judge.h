#pragma once

#include <cstddef>
#include <vector>

#include "models/network/network.h"
#include "runtime/base/samples.h"

namespace lifc {

/// Tells how far a changed network strays from the one that it was made from, population by
/// population.
class Judge {
 public:
  /// The samples must outlive it.
  Judge(const Network& original, const Samples<float>& samples, std::size_t threads);

  /// Returns each population's squared error in what its neurons send over a sample. `changed` has
  /// the original's populations.
  std::vector<double> errors(const Network& changed) const;

 private:
  std::vector<Samples<float>> sums(const Network& network) const;

  const Samples<float>& samples_;
  std::size_t threads_;
  std::vector<Samples<float>> wanted_;
};

}  // namespace lifc
