#include <algorithm>

#include "compiler/passes/algebra.h"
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

void bypass(Network& network, std::size_t index, Notes& notes) {
  const FloatPopulation& middle = network.populations[index];
  std::vector<FloatProjection> fused;
  for (const FloatProjection& out : network.projections) {
    if (out.source != index) continue;
    FloatPopulation& target = network.populations[out.target];
    add_bias(target, out.delay_steps, multiply(out.weights, middle.voltage_bias));
    for (TimedBias<float> bias : middle.biases) {
      std::ranges::transform(bias.values, middle.gain, bias.values.begin(), std::multiplies());
      add_bias(target, bias.first_step + out.delay_steps, multiply(out.weights, bias.values));
    }
    for (const FloatProjection& in : network.projections) {
      if (in.target == index) fused.push_back(fuse(in, middle.gain, out, notes));
    }
  }
  std::erase_if(network.projections, [&](const FloatProjection& projection) {
    return projection.source == index || projection.target == index;
  });
  std::ranges::move(fused, std::back_inserter(network.projections));
}

}  // namespace

void fuse_junctions(Network& network, Notes& notes, const std::set<std::string>& staying) {
  std::vector<bool> tapped(network.populations.size());
  for (const Tap& tap : network.taps) {
    for (const TapPart& part : tap.parts) tapped[part.population] = true;
  }
  std::vector<std::size_t> kept;
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    const auto is_loop = [p](const FloatProjection& projection) {
      return projection.source == p && projection.target == p;
    };
    if (tapped[p] || staying.contains(network.populations[p].name) ||
        !is_junction(network.populations[p]) || std::ranges::any_of(network.projections, is_loop)) {
      kept.push_back(p);
    } else {
      bypass(network, p, notes);
    }
  }
  select_populations(network, kept);
}

}  // namespace lifc
