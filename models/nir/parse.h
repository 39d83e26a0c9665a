#pragma once

#include <filesystem>

#include "models/nir/graph.h"
#include "models/nir/model.h"

namespace lifc::nir {

/// What a file says, before any check of its meaning.
struct Contents {
  /// Flattened. The ports of nested graphs are Input and Output nodes with edges on both sides.
  Graph graph;
  /// The settings that lifc wrote as metadata.
  ModelSettings stored;
  /// A time step in other metadata, which is only a hint.
  std::optional<double> noted_dt;
  Warnings warnings;
};

Contents parse_file(const std::filesystem::path& path);

}  // namespace lifc::nir
