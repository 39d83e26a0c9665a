#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "models/nir/model.h"

// The networks that the proofs of Nguyen et al., "Time to Spike?", construct. Each is a `Model`
// with all its settings, ready for `write_model` and `compile`. Bad arguments throw.

namespace lifc::construct {

/// NIR stores matrices densely, so a construction is refused beyond this many weights.
inline constexpr std::size_t most_weights = std::size_t{1} << 25;

/// Proposition 3.1: layers that pass any spike trains of up to `steps` steps on unchanged. Weights
/// are 1 + `epsilon`, which must lie in [0, 1/steps); the default is the middle.
Model identity(std::size_t width, std::size_t layers, std::size_t steps,
               std::optional<double> epsilon = {});

/// The points x with normal . x <= offset.
struct HalfSpace {
  std::vector<double> normal;
  double offset = 0;
};
using Polyhedron = std::vector<HalfSpace>;

/// Lemma B.4 (i): one output neuron that spikes on the polyhedron, its faces included.
Model indicator(const Polyhedron& polyhedron);

/// Lemma B.4 (i): the sum of the `values` of the polyhedra that hold the input.
Model step_function(const std::vector<Polyhedron>& polyhedra, const std::vector<double>& values);

/// The same interval on each axis.
struct Cube {
  std::size_t dimensions = 1;
  double low = 0;
  double high = 1;
};

/// Lemma B.4 (ii): `values`, in row-major order, on the cube's `cells` equal parts per axis, and 0
/// outside. A face between two cells belongs to the upper one.
Model step_function(const Cube& cube, std::size_t cells, const std::vector<double>& values);

/// Lemmas B.12 and B.13: one layer whose spike trains divide the input space into as many regions
/// as Theorem 4.3 allows.
Model most_regions(std::size_t inputs, std::size_t width, std::size_t steps);

/// Appendix E.6: a network of Threshold nodes without memory, which in one step gives the raster,
/// step after step, that `network` gives for a constant input. Each potential is a closed-form sum
/// over earlier spikes, so it shares no recurrence with the simulators. Throws for a reset that is
/// not linear in the spikes.
Model unrolled(const Network& network, std::size_t steps);

}  // namespace lifc::construct
