#pragma once

#include <optional>
#include <vector>

#include "models/nir/graph.h"
#include "models/nir/model.h"

namespace lifc::nir {

/// Returns the settings in force for a checked graph: the given ones, then those of the library
/// that they name, then the stored ones. The decoder may still be absent. Throws for a bad value.
ModelSettings settle(const Graph& graph, const ModelSettings& given, const ModelSettings& stored,
                     Warnings& warnings);

/// Returns what the graph needs and `settings` lacks. `noted_dt` comes from other metadata.
std::vector<MissingSetting> missing_settings(const Graph& graph, const ModelSettings& settings,
                                             std::optional<double> noted_dt);

}  // namespace lifc::nir
