#include "compiler/pipeline/training.h"

#include <algorithm>
#include <cmath>

#include "compiler/passes/edit.h"
#include "compiler/passes/map_weights.h"

namespace lifc {

bool is_trainable(const Lowered& start, std::size_t projection) {
  const Weights<float>& weights = start.network.projections[projection].weights;
  const auto [least, most] = std::ranges::minmax(stored_values(weights));
  return !is_wiring(weights) && least != most;
}

std::size_t gain_run(const Lowered& start, std::size_t population) {
  const Network& network = start.network;
  bool learns = false;
  for (std::size_t k = 0; k < network.projections.size(); ++k) {
    const FloatProjection& projection = network.projections[k];
    // Its readers' weights count in its levels.
    if (projection.source == population && !network.populations[population].firing) return 0;
    learns = learns || (projection.target == population && is_trainable(start, k));
  }
  if (!learns) return 0;
  return needs_one_threshold(network.populations[population])
             ? network.populations[population].size
             : start.choices.scales.populations[population].run;
}

std::vector<double> step_values(const Lowered& start, const Scales& scales,
                                std::size_t projection) {
  const FloatProjection& own = start.network.projections[projection];
  const double step =
      std::ldexp(start.choices.grids[projection].step, scales.shifts[projection].value());
  const auto levels_of = [&](std::size_t j) {
    if (is_input(own.source)) return start.formats.inputs[input_index(own.source)].scale_of(j);
    return start.network.populations[own.source].firing ? 1
                                                        : scales.populations[own.source].scale[j];
  };
  return stored_values(map_weights<double>(own.weights, [&](auto i, auto j, float) {
    return step * levels_of(j) / scales.populations[own.target].scale[i];
  }));
}

Program trained_program(const Lowered& start, const Trained& trained, const Target& target) {
  Network network = start.network;
  Scales scales = start.choices.scales;
  for (const auto& [p, gains] : trained.gains) {
    PopulationScales& own = scales.populations[p];
    std::ranges::transform(own.scale, gains, own.scale.begin(), std::divides());
    own.exact_weights = false;
    own.lattice.clear();
  }
  for (std::size_t p = 0; p < network.populations.size(); ++p)
    network.populations[p].biases = start.choices.rounded.populations[p].biases;
  for (const auto& [p, biases] : trained.biases)
    add_bias(network.populations[p], 0, {biases.begin(), biases.end()});
  for (std::size_t k = 0; k < network.projections.size(); ++k) {
    FloatProjection& projection = network.projections[k];
    if (trained.steps.contains(k)) {
      std::ranges::transform(trained.steps.at(k), step_values(start, scales, k),
                             stored_values(projection.weights).begin(), std::multiplies());
    } else if (is_wiring(projection.weights) && (trained.gains.contains(projection.target) ||
                                                 is_own_feedback(network, projection))) {
      // A neuron's feedback may take two projections, so it has no one shift to keep.
      scales.shifts[k].reset();
    }
  }

  Program program = quantize_trained(network, scales, start, target);
  for (Projection& projection : program.projections) {
    if (trained.is_pruned && std::holds_alternative<DenseWeights<std::int16_t>>(projection.weights))
      projection.weights = to_sparse(projection.weights);
  }
  return program;
}

}  // namespace lifc
