#pragma once

#include "models/nir/graph.h"
#include "models/nir/model.h"

namespace lifc::nir {

/// Describes a checked node for people, apart from its inputs.
NodeSummary summarise_node(const Node& node);

}  // namespace lifc::nir
