#pragma once

#include <cstddef>

#include "models/nir/graph.h"

namespace lifc::nir {

/// Brings a graph into the checked form that graph.h describes, which does not depend on the order
/// of its nodes and edges. Throws if it is invalid.
void check_graph(Graph& graph, Warnings& warnings);

}  // namespace lifc::nir
