#pragma once

#include "models/network/network.h"
#include "models/nir/graph.h"
#include "models/nir/model.h"

namespace lifc::nir {

/// Returns the valid network of a checked graph with one Output. Requires every setting that the
/// graph needs.
Network lower(const Graph& graph, const ModelSettings& settings, Warnings& warnings);

}  // namespace lifc::nir
