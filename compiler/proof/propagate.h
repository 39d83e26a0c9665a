#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "compiler/proof/neuron_bounds.h"

namespace lifc::proof {

/// Bounds all that a feed-forward program does for any constant input within a box.
class Propagator {
 public:
  /// The program must be valid and outlive it. Throws if the program has a loop.
  explicit Propagator(const Program& program);

  /// Takes a range of levels per input value, and returns an entry per population. Bounds are
  /// exact if the box is a point.
  std::vector<LayerBounds> propagate(std::span<const Range> box) const;

 private:
  const Program& program_;
  std::vector<Incoming> incoming_;
  /// Each population comes after its sources.
  std::vector<std::size_t> order_;
};

}  // namespace lifc::proof
