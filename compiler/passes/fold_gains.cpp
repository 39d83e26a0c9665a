#include <algorithm>

#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/passes.h"

namespace lifc {
namespace {

/// Measures each neuron's potential in units of its gain. Spikes are unchanged for positive gains.
void divide_state(Network& network, std::size_t index) {
  FloatPopulation& population = network.populations[index];
  for (auto* values : {&population.voltage_bias, &population.voltage.initial,
                       &population.firing->threshold, &population.firing->reset_value}) {
    std::ranges::transform(*values, population.gain, values->begin(), std::divides());
  }
  edit_taps(network, index, [&](TapPart& part) {
    std::ranges::transform(part.gain, population.gain, part.gain.begin(), std::multiplies());
  });
}

void multiply_drive(Network& network, std::size_t index, Notes& notes) {
  FloatPopulation& population = network.populations[index];
  for (auto& bias : population.biases) {
    std::ranges::transform(bias.values, population.gain, bias.values.begin(), std::multiplies());
  }
  for (FloatProjection& projection : network.projections) {
    if (projection.target != index) continue;
    const bool was_convolution = is_convolution(projection.weights);
    projection.weights = scale_targets(std::move(projection.weights), population.gain);
    if (was_convolution && !is_convolution(projection.weights)) {
      notes.push_back(sparse_form_note(projection.name, "the input gain differs within a channel"));
    }
  }
}

}  // namespace

void fold_gains(Network& network, Notes& notes) {
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    FloatPopulation& population = network.populations[p];
    const auto [least, most] = std::ranges::minmax(population.gain);
    if (least == 1 && most == 1) continue;
    const auto would_expand = [&](const FloatProjection& projection) {
      const auto* conv = std::get_if<ConvWeights<float>>(&projection.weights);
      return projection.target == p && conv != nullptr &&
             !uniform_per_channel(population.gain, conv->geometry.out_channels);
    };
    if (population.firing && uses_only(population, feature::float_lif) && least > 0 &&
        std::ranges::any_of(network.projections, would_expand)) {
      divide_state(network, p);
    } else {
      multiply_drive(network, p, notes);
    }
    std::ranges::fill(population.gain, 1.0F);
  }
}

}  // namespace lifc
