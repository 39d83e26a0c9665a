#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "compiler/lower/lower.h"
#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

/// Up to this many input levels, unshifted sums leave the weights enough of the drive's range.
constexpr std::int32_t few_levels = 8;

using View = std::array<std::size_t, 3>;

std::string obstacle(const Network& network, const Target& target,
                     const FloatProjection& projection, std::size_t delay_steps) {
  const ConvGeometry& g = std::get<ConvWeights<float>>(projection.weights).geometry;
  const FloatPopulation& population = network.populations[projection.target];
  if (delay_steps > 1) return fmt::format("it needs a delay of {} steps", delay_steps);
  if (sends_graded(network, projection.source)) return "its source sends graded values";
  // A shared threshold is met by scaling each neuron's weights, which a channel has in common.
  if (needs_one_threshold(population) &&
      !uniform_per_channel(population.firing->threshold, g.out_channels)) {
    return "thresholds differ within a channel";
  }
  return target.capabilities.rigid_convolution->obstacle(g);
}

bool is_rigid(const Network& network, const FloatProjection& projection) {
  return network.populations[projection.target].form.rigid_kernels &&
         is_convolution(projection.weights);
}

/// Such a relay's scale is free to suit the sums, since the maximum takes it over.
bool feeds_maximum(const Network& network, std::size_t p) {
  return network.populations[p].form.voltage_in_relay &&
         std::ranges::any_of(network.projections, [&](const FloatProjection& onward) {
           return onward.source == p && network.populations[onward.target].floor;
         });
}

void relay_input_convolutions(Network& network, const Target& target,
                              const std::vector<Input>& inputs, Notes& notes) {
  for (std::size_t k = 0, count = network.projections.size(); k < count; ++k) {
    FloatProjection& projection = network.projections[k];
    if (!is_input(projection.source) || !is_rigid(network, projection) ||
        feeds_maximum(network, projection.target) ||
        !obstacle(network, target, projection, 1).empty()) {
      continue;
    }
    if (const Input& input = inputs[input_index(projection.source)];
        std::max(input.max, -input.min) <= few_levels)
      continue;
    const std::string name = projection.name;
    const std::size_t size = target_count(projection.weights);
    const std::size_t relay = network.populations.size();
    network.populations.push_back(junction(name + "/sum", size));
    network.populations.back().form = network.populations[projection.target].form;
    const FloatProjection onward{name + "/sum", relay, std::exchange(projection.target, relay),
                                 std::exchange(projection.delay_steps, 0),
                                 diagonal(std::vector<float>(size, 1.0F))};
    network.projections.push_back(onward);
    notes.push_back(fmt::format(
        "the convolution {} reads graded input, so a relay scales its sums, which costs {} and one "
        "step of latency",
        quote(name), counted(size, "neuron")));
  }
  sort_populations(network);
}

}  // namespace

void lower_convolutions(Network& network, const Target& target, const std::vector<Input>& inputs,
                        Notes& notes) {
  relay_input_convolutions(network, target, inputs, notes);
  const std::vector<std::size_t> starts = retime(network, target);
  std::map<std::size_t, View> views;
  for (FloatProjection& projection : network.projections) {
    if (!is_rigid(network, projection)) continue;
    const ConvGeometry g = std::get<ConvWeights<float>>(projection.weights).geometry;
    const View source{g.in_channels, g.rows.input, g.columns.input};
    const View result{g.out_channels, g.rows.output, g.columns.output};
    std::string reason = obstacle(network, target, projection, retimed_delay(projection, starts));
    if (reason.empty() && (views.try_emplace(projection.source, source).first->second != source ||
                           views.try_emplace(projection.target, result).first->second != result)) {
      reason = "another convolution sees the same neurons in another shape";
    }
    if (reason.empty()) continue;
    projection.weights = to_sparse(projection.weights);
    notes.push_back(sparse_form_note(projection.name, reason));
  }
}

}  // namespace lifc
