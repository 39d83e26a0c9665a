#include "compiler/verify/model_layers.h"

#include <algorithm>
#include <numeric>
#include <optional>

#include "compiler/passes/map_weights.h"
#include "compiler/quantize/grid.h"
#include "models/nir/graph.h"

namespace lifc {
namespace {

/// A sparse layer stores each weight's source beside it.
constexpr std::size_t index_bits = 16;

template <class T>
ModelLayer count(const std::string& name, const Weights<T>& weights) {
  const std::vector<T>& values = stored_values(weights);
  ModelLayer layer{.name = name,
                   .weights = values.size(),
                   .zero_weights = static_cast<std::size_t>(std::ranges::count(values, T{})),
                   .bits = 32 * values.size(),
                   .nonzero_uses = std::vector<std::uint32_t>(source_count(weights))};
  for (std::size_t i = 0; i < target_count(weights); ++i) {
    for_each_synapse(weights, i, [&](std::size_t j, T weight) {
      ++layer.uses;
      layer.nonzero_uses[j] += weight != T{} ? 1 : 0;
    });
  }
  return layer;
}

/// Returns the neuron of the model's node that each of a source's stands for, or nothing if
/// unknown.
std::optional<NeuronList> positions_of(const Program& program, std::size_t source,
                                       std::size_t node_size) {
  for (const Tap& tap : program.taps) {
    const auto part = std::ranges::find(tap.parts, source, &TapPart::population);
    if (part != tap.parts.end())
      return tap.size == node_size ? std::optional(part->positions) : std::nullopt;
  }
  // Copies repeat the whole population.
  NeuronList positions(source_size(program, source));
  for (std::size_t k = 0; k < positions.size(); ++k)
    positions[k] = static_cast<std::uint32_t>(k % node_size);
  return positions.size() % node_size == 0 ? std::optional(positions) : std::nullopt;
}

/// Returns where a synapse's weight is stored, if it is.
std::optional<std::size_t> stored_at(const Weights<float>& weights, std::size_t target,
                                     std::size_t source) {
  if (const auto* dense = std::get_if<DenseWeights<float>>(&weights))
    return target * dense->sources + source;
  if (const auto* sparse = std::get_if<SparseWeights<float>>(&weights)) {
    const auto end = sparse->columns.begin() + sparse->row_starts[target + 1];
    const auto found =
        std::lower_bound(sparse->columns.begin() + sparse->row_starts[target], end, source);
    return found != end && *found == source
               ? std::optional<std::size_t>(found - sparse->columns.begin())
               : std::nullopt;
  }
  const ConvGeometry& g = std::get<ConvWeights<float>>(weights).geometry;
  const auto tap = [](const ConvAxis& axis, std::size_t output, std::size_t input) {
    return (input % axis.input - axis.position(output % axis.output, 0)) / axis.dilation;
  };
  const std::size_t row = tap(g.rows, target / g.columns.output, source / g.columns.input);
  const std::size_t column = tap(g.columns, target, source);
  if (row >= g.rows.kernel || column >= g.columns.kernel) return std::nullopt;
  const std::size_t channel = source / (g.sources() / g.in_channels) % (g.in_channels / g.groups);
  return target / (g.targets() / g.out_channels) * g.kernel_size() +
         (channel * g.rows.kernel + row) * g.columns.kernel + column;
}

/// Returns the layer with zeros where all the program's projections for it have them.
std::optional<Weights<float>> with_zeros_of(const std::vector<const Projection*>& parts,
                                            const Program& program, Weights<float> weights) {
  std::ranges::fill(stored_values(weights), 0.0F);
  for (const Projection* part : parts) {
    const auto targets = positions_of(program, part->target, target_count(weights));
    const auto sources = positions_of(program, part->source, source_count(weights));
    if (!targets || !sources) return std::nullopt;
    for (std::size_t i = 0; i < targets->size(); ++i) {
      for_each_synapse(part->weights, i, [&](std::size_t j, int weight) {
        const auto at =
            weight != 0 ? stored_at(weights, (*targets)[i], (*sources)[j]) : std::nullopt;
        if (at) stored_values(weights)[*at] = 1;
      });
    }
  }
  return weights;
}

ModelLayer count(const FloatProjection& own, const Program& program) {
  std::vector<const Projection*> parts;
  bool is_fused = false;
  for (const Projection& projection : program.projections) {
    if (("+" + projection.name + "+").find("+" + own.name + "+") == std::string::npos) continue;
    parts.push_back(&projection);
    is_fused = is_fused || projection.name != own.name;
  }
  const auto rounded =
      is_fused || parts.empty() ? std::nullopt : with_zeros_of(parts, program, own.weights);
  ModelLayer layer = count(own.name, rounded.value_or(own.weights));
  layer.has_own_zeros = rounded.has_value();
  if (parts.empty()) return layer;
  // Two projections between the same neurons hold the halves of wide weights.
  const Projection& first = *parts.front();
  std::size_t width = 0;
  for (const Projection* part : parts) {
    const bool is_twin = part->source == first.source && part->target == first.target &&
                         part->delay_steps == first.delay_steps;
    width += is_twin && stored_values(part->weights).size() == stored_values(first.weights).size()
                 ? part->weight_bits
                 : 0;
  }
  const bool is_pruned = std::holds_alternative<SparseWeights<std::int16_t>>(first.weights) &&
                         !std::holds_alternative<ConvWeights<float>>(own.weights);
  layer.bits = is_pruned ? (layer.weights - layer.zero_weights) * (width + index_bits)
                         : layer.weights * width;
  return layer;
}

bool has_weights(const nir::Node& node) {
  return is_dense(node.type) || is_convolution(node.type) || node.type == nir::NodeType::sparse;
}

}  // namespace

std::vector<ModelLayer> layers_of(const Model& model, const Program* program) {
  std::vector<ModelLayer> layers;
  for (const nir::Node& node : model.graph->nodes) {
    const FloatProjection* first = nullptr;
    for (const FloatProjection& projection : model.network.projections) {
      if (projection.name != node.name || !has_weights(node)) continue;
      if (first == nullptr) {
        first = &projection;
        layers.push_back(program != nullptr ? count(projection, *program)
                                            : count(node.name, projection.weights));
      }
      // A node that feeds several others computes once.
      if (projection.target == first->target)
        layers.back().feeds.push_back({projection.source, projection.delay_steps});
    }
  }
  return layers;
}

std::vector<ModelLayer> layers_of(const Program& program) {
  std::vector<ModelLayer> layers;
  for (const Projection& projection : program.projections) {
    if (is_wiring(projection.weights)) continue;
    ModelLayer& layer = layers.emplace_back(count(projection.name, projection.weights));
    layer.feeds = {{projection.source, static_cast<std::size_t>(lag_steps(program, projection))}};
    layer.bits = layer.weights * projection.weight_bits;
  }
  return layers;
}

std::size_t count_other_values(const Model& model) {
  std::size_t values = 0;
  for (const nir::Node& node : model.graph->nodes)
    values += has_weights(node) && node.has("bias") ? node["bias"].values.size() : 0;
  for (const FloatPopulation& population : model.network.populations) {
    if (!is_junction(population))
      values +=
          population.size * (1 + (population.current ? 1 : 0) + (population.adaptation ? 1 : 0));
  }
  return values;
}

}  // namespace lifc
