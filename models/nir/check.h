#pragma once

#include <cstddef>
#include <vector>

#include "models/nir/graph.h"

namespace lifc::nir {

/// Brings a graph into the checked form that graph.h describes, which does not depend on the order
/// of its nodes and edges. Throws if it is invalid.
void check_graph(Graph& graph, Warnings& warnings);

/// Removes the nodes from which no path leads to one of `outputs`, and returns their names.
std::vector<std::string> keep_feeders(Graph& graph, const std::vector<std::size_t>& outputs);

}  // namespace lifc::nir
