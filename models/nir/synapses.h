#pragma once

#include <cstddef>
#include <vector>

#include "models/nir/graph.h"
#include "runtime/program/weights.h"

// What the linear nodes of a checked graph compute.

namespace lifc::nir {

/// Returns the weights of a Linear, Affine, Scale, convolution or pooling node.
Weights<float> weights_of(const Node& node);

/// Returns the permutation that moves the first axis of `image` behind the others.
Weights<float> channels_to_last(const Shape& image);

/// Returns a bias per output, or nothing for a node without one.
std::vector<float> bias_of(const Node& node);

/// Returns a Delay node's steps, rounded to nearest: one value if all agree, else one per element.
std::vector<std::size_t> delay_steps_of(const Node& node, double dt, Warnings& warnings);

}  // namespace lifc::nir
