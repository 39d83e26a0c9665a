#include <algorithm>
#include <numeric>

#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"
#include "compiler/passes/passes.h"

namespace lifc {

namespace {

void fold_into(TapPart& part, Network& network) {
  const std::size_t last = part.population;
  const FloatPopulation& junction = network.populations[last];
  const auto touches = [&](const FloatProjection& projection) {
    return projection.source == last || projection.target == last;
  };
  if (!is_junction(junction) || std::ranges::count_if(network.projections, touches) != 1 ||
      (!junction.biases.empty() && junction.biases.back().first_step > 0)) {
    return;
  }
  const auto into = std::ranges::find_if(network.projections, touches);
  if (into->source == last || !sends_graded(network, into->source) || into->delay_steps > 0 ||
      !is_diagonal(into->weights))
    return;

  const std::vector<float> factors = multiply(into->weights, std::vector(junction.size, 1.0F));
  for (std::size_t i = 0; i < junction.size; ++i) {
    const double bias = junction.biases.empty() ? 0 : junction.biases.front().values[i];
    part.offset[i] += part.gain[i] * (bias + junction.voltage_bias[i]);
    part.gain[i] *= factors[i];
  }
  part.population = into->source;
  network.projections.erase(into);
  std::vector<std::size_t> kept(network.populations.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::erase(kept, last);
  select_populations(network, kept);
}

}  // namespace

void fold_output_factors(Network& network) {
  for (const Output& output : network.outputs)
    fold_into(network.taps[output.tap].parts.front(), network);
}

}  // namespace lifc
