#pragma once

#include "models/nir/graph.h"

namespace lifc::nir {

/// Returns the shape that a node takes, by its own fields. Throws if they do not say.
Shape own_input_shape(const Node& node);

/// Sets every node's shapes, removes batch axes, and fits elementwise fields to their nodes.
/// Requires checked fields, and nodes in the order of flow. Throws if shapes disagree.
void infer_shapes(Graph& graph, Warnings& warnings);

}  // namespace lifc::nir
