#include "models/nir/model.h"

#include <fmt/format.h>

#include <new>

#include "models/nir/check.h"
#include "models/nir/library.h"
#include "models/nir/lower.h"
#include "models/nir/node_summary.h"
#include "models/nir/parse.h"
#include "models/nir/settings.h"
#include "runtime/base/error.h"
#include "runtime/base/files.h"
#include "runtime/base/option.h"

namespace lifc {
namespace {

using namespace nir;

/// Checks the graph, and returns the settings in force.
ModelSettings understand(Contents& contents, const ModelSettings& given) {
  Graph& graph = contents.graph;
  repair_export(graph, find_library(given.source ? given.source : contents.stored.source),
                contents.stored.source.has_value(), contents.warnings);
  check_graph(graph, contents.warnings);
  for (Node& node : graph.nodes) {
    if (given.initial_potential) node.fields.erase("u0");
    if (given.floor && resets(node.type)) node.fields.erase("floor");
    if (given.max_spikes) node.fields.erase("max_spikes");
    if (given.reset) node.reset.reset();
    if (given.comparison) node.comparison.reset();
  }
  return settle(graph, given, contents.stored, contents.warnings);
}

[[noreturn]] void refuse_missing(const std::vector<MissingSetting>& missing) {
  std::string options;
  std::string help;
  for (const MissingSetting& setting : missing) {
    options += (options.empty() ? "" : " and ") + setting.option;
    help += fmt::format("{}give {} ({})", help.empty() ? "" : "; ", setting.option, setting.advice);
  }
  help += fmt::format("; or name the library that trained the model with {} ", option("from")) +
          library_names();
  throw Error(fmt::format("the model needs {}, which NIR does not record", options), help);
}

std::vector<std::size_t> spiking_sizes(const Graph& graph) {
  std::vector<std::size_t> sizes;
  for (const Node& node : graph.nodes) {
    if (fires(node.type)) sizes.push_back(size_of(node.output_shape));
  }
  return sizes;
}

void note_decoder(const Network& network, ModelSettings& settings) {
  if (settings.output_node || network.outputs.size() == 1)
    settings.decoder = find_output(network.outputs).decoder;
}

Model build(Contents contents, const ModelSettings& given,
            const std::function<void(const std::vector<std::size_t>&)>& check_sizes = {}) {
  Model model{.settings = understand(contents, given)};
  const auto missing = missing_settings(contents.graph, model.settings, contents.noted_dt);
  if (!missing.empty()) refuse_missing(missing);
  if (check_sizes) check_sizes(spiking_sizes(contents.graph));
  model.network = lower(contents.graph, model.settings, contents.warnings);
  note_decoder(model.network, model.settings);
  model.warnings = std::move(contents.warnings);
  model.graph = std::make_shared<const Graph>(std::move(contents.graph));
  return model;
}

ModelSummary summarise(Contents contents, const ModelSettings& given) {
  ModelSummary summary{.settings = understand(contents, given)};
  const Graph& graph = contents.graph;
  summary.input_shape = graph.nodes.front().output_shape;
  const Links links(graph);
  for (std::size_t n = 0; n < graph.nodes.size(); ++n) {
    NodeSummary& node = summary.nodes.emplace_back(summarise_node(graph.nodes[n]));
    for (const std::size_t source : links.sources[n])
      node.inputs.push_back(graph.nodes[source].name);
    summary.parameters += node.parameters;
    if (is_neuron(graph.nodes[n].type)) summary.neurons += size_of(node.output_shape);
  }
  summary.missing = missing_settings(graph, summary.settings, contents.noted_dt);
  if (summary.missing.empty())
    note_decoder(lower(graph, summary.settings, contents.warnings), summary.settings);
  summary.warnings = std::move(contents.warnings);
  return summary;
}

/// Runs `use` on the file's contents, so that every error names the file.
template <class Use>
auto with_file(const std::filesystem::path& path, const ModelSettings& settings, Use use) {
  find_library(settings.source);
  try {
    return use(parse_file(path), settings);
  } catch (const Error& error) {
    const std::string file = file_label(path);
    const std::string message = error.what();
    if (message.find(file) != std::string::npos) throw;
    throw Error(file + ": " + message, error.help());
  } catch (const std::bad_alloc&) {
    throw Error(fmt::format("there is not enough memory for the model {}", file_label(path)),
                "free some memory, or use a smaller model");
  }
}

}  // namespace

Model read_model(const std::filesystem::path& path, const ModelSettings& settings,
                 const std::function<void(const std::vector<std::size_t>&)>& check_sizes) {
  return with_file(path, settings, [&](Contents contents, const ModelSettings& given) {
    return build(std::move(contents), given, check_sizes);
  });
}

Model make_model(Graph graph, const ModelSettings& settings) {
  return build({std::move(graph)}, settings);
}

bool has_stored_settings(const std::filesystem::path& path) try {
  const ModelSettings stored = parse_file(path).stored;
  return stored.steps && stored.decoder;
} catch (const Error&) {
  return false;
}

ModelSummary summarise_model(const std::filesystem::path& path, const ModelSettings& settings) {
  return with_file(path, settings, summarise);
}

}  // namespace lifc
