#pragma once

#include <cstddef>

#include "models/nir/graph.h"
#include "runtime/program/weights.h"

namespace lifc::nir {

/// Returns the number of spatial axes of a convolution or pooling node.
std::size_t spatial_axes(const Node& node);

/// Returns the channels that a convolution takes. Throws unless its weight and groups are sound.
std::size_t input_channels(const Node& node);

/// Returns the geometry of a convolution or pooling node, whose `input_shape` has a channel axis
/// and the spatial ones. Throws if it is invalid.
ConvGeometry geometry_of(const Node& node);

/// Rewrites a checked convolution as one group, with zeros between the former groups.
void merge_groups(Node& node);

/// Undoes `merge_groups` if the weights between the groups are still zero.
void restore_groups(Node& node, std::size_t groups);

}  // namespace lifc::nir
