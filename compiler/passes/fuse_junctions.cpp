#include <algorithm>

#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/passes.h"

namespace lifc {
namespace {

FloatProjection fuse(const FloatProjection& in, const std::vector<float>& gain,
                     const FloatProjection& out, Notes& notes) {
  const bool out_is_diagonal = is_diagonal(out.weights);
  std::string name = out_is_diagonal ? in.name : out.name;
  if (!out_is_diagonal && !is_diagonal(in.weights)) name = in.name + "+" + out.name;
  FloatProjection fused{name, in.source, out.target, in.delay_steps + out.delay_steps,
                        compose(out.weights, scale_targets(in.weights, gain))};
  const auto is_dense = [](const FloatProjection& projection) {
    return std::holds_alternative<DenseWeights<float>>(projection.weights);
  };
  if ((is_convolution(in.weights) || is_convolution(out.weights)) && !is_dense(in) &&
      !is_dense(out) && !is_convolution(fused.weights)) {
    notes.push_back(
        sparse_form_note(name, "no single convolution equals it and the linear node beside it"));
  }
  return fused;
}

/// Gives a junction's constants to its targets.
void pass_on_biases(Network& network, std::size_t index) {
  FloatPopulation& middle = network.populations[index];
  for (const FloatProjection& out : network.projections) {
    if (out.source != index) continue;
    FloatPopulation& target = network.populations[out.target];
    add_bias(target, out.delay_steps, multiply(out.weights, middle.voltage_bias));
    for (TimedBias<float> bias : middle.biases) {
      std::ranges::transform(bias.values, middle.gain, bias.values.begin(), std::multiplies());
      add_bias(target, bias.first_step + out.delay_steps, multiply(out.weights, bias.values));
    }
  }
  middle.biases.clear();
  std::ranges::fill(middle.voltage_bias, 0.0F);
}

/// Returns the most sources that one target has. A source of counts may become several neurons.
std::size_t fan_in(const Network& network, const FloatProjection& projection) {
  constexpr int most_copies = 8;
  std::size_t most = 0;
  for (std::size_t i = 0; i < target_count(projection.weights); ++i) {
    std::size_t sources = 0;
    for_each_synapse(projection.weights, i, [&](std::size_t, float) { ++sources; });
    most = std::max(most, sources);
  }
  if (is_input(projection.source) || !sends_counts(network.populations[projection.source]))
    return most;
  return most *
         std::min(network.populations[projection.source].firing->max_spikes.value_or(most_copies),
                  most_copies);
}

/// Returns false, and leaves the junction, if that would raise a fan-in above the limit.
bool bypass(Network& network, std::size_t index, std::optional<std::size_t> most_fan_in,
            Notes& notes) {
  std::vector<FloatProjection> fused;
  Notes remarks;
  for (const FloatProjection& out : network.projections) {
    for (FloatProjection& in : network.projections) {
      if (out.source != index || in.target != index) continue;
      fused.push_back(fuse(in, network.populations[index].gain, out, remarks));
      if (most_fan_in && !is_diagonal(in.weights) && !is_diagonal(out.weights) &&
          fan_in(network, fused.back()) > *most_fan_in) {
        if (!is_convolution(in.weights)) in.weights = sparse_if_smaller(std::move(in.weights));
        return false;
      }
    }
  }
  std::erase_if(network.projections, [&](const FloatProjection& projection) {
    return projection.source == index || projection.target == index;
  });
  std::ranges::move(fused, std::back_inserter(network.projections));
  std::ranges::move(remarks, std::back_inserter(notes));
  return true;
}

}  // namespace

void fuse_junctions(Network& network, Notes& notes, const std::set<std::string>& staying,
                    std::optional<std::size_t> most_fan_in) {
  std::vector<bool> tapped(network.populations.size());
  for (const Tap& tap : network.taps) {
    for (const TapPart& part : tap.parts) tapped[part.population] = true;
  }
  std::vector<std::size_t> kept;
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    const auto is_loop = [p](const FloatProjection& projection) {
      return projection.source == p && projection.target == p;
    };
    const bool is_linear = !tapped[p] && is_junction(network.populations[p]) &&
                           std::ranges::none_of(network.projections, is_loop);
    // Even if it stays: its targets hold a bias more finely than a message does.
    if (is_linear) pass_on_biases(network, p);
    if (!is_linear || staying.contains(network.populations[p].name) ||
        !bypass(network, p, most_fan_in, notes))
      kept.push_back(p);
  }
  select_populations(network, kept);
}

}  // namespace lifc
