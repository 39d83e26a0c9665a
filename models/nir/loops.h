#pragma once

#include <cstddef>
#include <set>
#include <utility>
#include <vector>

#include "models/nir/graph.h"

namespace lifc::nir {

/// Edges as (source, target).
using EdgeSet = std::set<std::pair<std::size_t, std::size_t>>;

/// Returns the edges that need a step of delay so that every cycle has one. `lags` marks the nodes
/// whose output is a step late already. The edges are those that return to a loop's entry; with
/// `before_weights` the step moves back to where the feedback leaves the forward path.
EdgeSet feedback_edges(const Graph& graph, const Links& links, const std::vector<bool>& lags,
                       bool before_weights, Warnings& warnings);

}  // namespace lifc::nir
