#include <fmt/format.h>

#include <map>

#include "compiler/passes/algebra.h"
#include "compiler/passes/map_weights.h"
#include "compiler/passes/passes.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// The populations that an old one becomes.
struct Split {
  std::size_t first_index = 0;
  /// The old indices of each new population's neurons, ascending.
  std::vector<NeuronList> groups;
};

Split find_groups(const std::vector<std::size_t>& numbers, std::size_t size,
                  std::size_t first_index) {
  std::map<std::size_t, NeuronList> by_number;
  for (std::uint32_t i = 0; i < size; ++i) by_number[numbers.empty() ? 0 : numbers[i]].push_back(i);
  Split split{first_index};
  for (auto& [number, neurons] : by_number) split.groups.push_back(std::move(neurons));
  return split;
}

Weights<float> block(const Weights<float>& weights, const NeuronList& targets,
                     const NeuronList& sources) {
  if (const auto* conv = std::get_if<ConvWeights<float>>(&weights)) {
    const ConvGeometry& g = conv->geometry;
    const NeuronList outs = whole_channels(targets, g.targets() / g.out_channels);
    const NeuronList ins = whole_channels(sources, g.sources() / g.in_channels);
    if (g.groups == 1 && !outs.empty() && !ins.empty()) return pick_channels(*conv, outs, ins);
  }
  return pick_synapses(weights, targets, sources);
}

void split_projection(FloatProjection projection, const Split& from, const Split& to,
                      std::vector<FloatProjection>& result, Notes& notes) {
  if (from.groups.size() == 1 && to.groups.size() == 1) {
    projection.source = from.first_index;
    projection.target = to.first_index;
    result.push_back(std::move(projection));
    return;
  }
  for (std::size_t t = 0; t < to.groups.size(); ++t) {
    for (std::size_t s = 0; s < from.groups.size(); ++s) {
      Weights<float> weights = block(projection.weights, to.groups[t], from.groups[s]);
      if (stored_values(weights).empty()) continue;
      if (is_convolution(projection.weights) && !is_convolution(weights))
        notes.push_back(
            sparse_form_note(projection.name, "its neurons are split into populations"));
      result.push_back({projection.name, from.first_index + s, to.first_index + t,
                        projection.delay_steps, std::move(weights)});
    }
  }
}

std::vector<TapPart> split_parts(const Tap& tap, const std::vector<Split>& splits) {
  std::vector<TapPart> parts;
  for (const TapPart& whole : tap.parts) {
    const Split& split = splits[whole.population];
    for (std::size_t g = 0; g < split.groups.size(); ++g) {
      TapPart& part = parts.emplace_back(whole);
      part.population = split.first_index + g;
      pick(part.positions, split.groups[g]);
      for (auto* values : {&part.gain, &part.offset, &part.spike_gain}) {
        pick(*values, split.groups[g]);
      }
    }
  }
  return parts;
}

}  // namespace

void split_populations(Network& network, const std::vector<std::vector<std::size_t>>& groups,
                       std::string_view reason, Notes& notes) {
  std::vector<Split> splits;
  std::vector<FloatPopulation> populations;
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    const FloatPopulation& population = network.populations[p];
    const auto& parts =
        splits.emplace_back(find_groups(groups[p], population.size, populations.size())).groups;
    for (std::size_t g = 0; g < parts.size(); ++g) {
      pick_neurons(populations.emplace_back(population), parts[g]);
      if (parts.size() > 1) populations.back().name += fmt::format("/{}", g);
    }
    if (parts.size() > 1) {
      notes.push_back(fmt::format("{} is split into {} populations, {}", quote(population.name),
                                  parts.size(), reason));
    }
  }
  std::vector<FloatProjection> projections;
  for (FloatProjection& projection : network.projections) {
    const std::size_t source = projection.source;
    const Split from =
        is_input(source) ? find_groups({}, source_size(network, source), source) : splits[source];
    const Split& to = splits[projection.target];
    split_projection(std::move(projection), from, to, projections, notes);
  }
  for (Tap& tap : network.taps) tap.parts = split_parts(tap, splits);
  network.populations = std::move(populations);
  network.projections = std::move(projections);
}

}  // namespace lifc
