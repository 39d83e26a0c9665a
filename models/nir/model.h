#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models/network/network.h"
#include "runtime/base/binning.h"
#include "runtime/program/vocabulary.h"

namespace lifc {

/// What a NIR file does not say. Given values override the library's defaults, and both override
/// the metadata that lifc wrote.
struct ModelSettings {
  /// The library that trained the model, by the name of its preset.
  std::optional<std::string> source;
  std::optional<double> dt;
  std::optional<Reset> reset;
  std::optional<Comparison> comparison;
  std::optional<double> initial_potential;
  std::optional<std::size_t> steps;
  std::optional<Decoder> decoder;
  std::optional<std::size_t> classes;
  /// Among several Output nodes, the one that is read by default, and that alone gets the two
  /// above.
  std::optional<std::string> output_node;
  Binning binning;
  /// Of the neurons that fire and reset. Minus infinity says that there is no floor.
  std::optional<double> floor;
  std::optional<std::size_t> max_spikes;
};

namespace nir {
struct Graph;
}

/// A NIR file, understood.
struct Model {
  Network network;
  /// The settings in force, wherever they came from. `steps` may still be absent, and so may what
  /// the model does not need.
  ModelSettings settings;
  /// Approximations and doubts that the user should see.
  std::vector<std::string> warnings;
  /// The file's nodes and edges, flattened and checked.
  std::shared_ptr<const nir::Graph> graph;
};

/// Reads a NIR file. Throws if it is damaged or invalid, or if a needed setting is missing.
/// `check_sizes` gets the size of each spiking node before memory is spent on its neurons.
Model read_model(const std::filesystem::path& path, const ModelSettings& settings,
                 const std::function<void(const std::vector<std::size_t>&)>& check_sizes = {});

/// Checks a graph that was built in memory (see graph.h), as `read_model` does a file's.
Model make_model(nir::Graph graph, const ModelSettings& settings);

/// Returns a NIR file with the settings as metadata, of which `read_model(path, {})` gives an
/// equal network. The same model gives the same bytes.
std::string model_bytes(const Model& model);

/// Whether those bytes hold only nodes that NIR defines.
bool is_standard_nir(const Model& model);

/// Returns whether a file is a NIR model with settings as metadata, as `model_bytes` leaves them.
bool has_stored_settings(const std::filesystem::path& path);

struct NodeSummary {
  std::string name;
  std::string type;
  std::vector<std::size_t> output_shape;
  std::size_t parameters = 0;
  /// Ranges of its parameters, for people.
  std::string detail;
  /// The nodes that feed it.
  std::vector<std::string> inputs;
};

struct MissingSetting {
  /// A mention; see `option`.
  std::string option;
  /// The choices, and any value that the file hints at.
  std::string advice;
};

/// What a NIR file holds, in the order in which signals flow.
struct ModelSummary {
  std::vector<std::size_t> input_shape;
  std::vector<NodeSummary> nodes;
  std::size_t neurons = 0;
  std::size_t parameters = 0;
  ModelSettings settings;
  /// What `read_model` would still need.
  std::vector<MissingSetting> missing;
  std::vector<std::string> warnings;
};

/// Describes a NIR file. It needs no settings, but throws for a damaged or invalid file.
ModelSummary summarise_model(const std::filesystem::path& path, const ModelSettings& settings);

}  // namespace lifc
