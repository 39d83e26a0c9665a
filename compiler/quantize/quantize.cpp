#include "compiler/quantize/quantize.h"

#include <algorithm>

#include "compiler/quantize/populations.h"
#include "compiler/quantize/projections.h"
#include "compiler/quantize/scales.h"
#include "runtime/base/interrupt.h"

namespace lifc {
namespace {

QuantizeContext make_context(const Network& network, const Target& target, const Profile& profile,
                             const QuantizeOptions& options) {
  QuantizeContext context{network, target, options.input, profile};
  context.incoming.resize(network.populations.size());
  context.graded.resize(network.populations.size());
  for (std::size_t k = 0; k < network.projections.size(); ++k) {
    const FloatProjection& projection = network.projections[k];
    context.grids.push_back(
        weight_grid(target.formats.weights, options.weight_bits, projection.weights));
    context.incoming[projection.target].push_back(k);
    if (projection.source != from_input && !network.populations[projection.source].firing) {
      context.graded[projection.source] = true;
    }
  }
  return context;
}

bool is_silent(const Projection& projection) {
  return std::ranges::all_of(stored_values(projection.weights),
                             [](int weight) { return weight == 0; });
}

}  // namespace

Program quantize(const Network& network, const Target& target, const Profile& profile,
                 const QuantizeOptions& options, Notes& notes) {
  const QuantizeContext context = make_context(network, target, profile, options);
  const Scales scales = choose_scales(context);
  Program program{.steps = options.steps,
                  .input = options.input,
                  .taps = network.taps,
                  .output = network.output};
  for (std::size_t p = 0; p < network.populations.size(); ++p) {
    BiasSchedule corrections;
    for (const std::size_t k : context.incoming[p]) {
      throw_if_interrupted();
      const FloatProjection& projection = network.projections[k];
      RoundedProjection rounded = round_projection(context, scales, k);
      auto& bias =
          corrections.try_emplace(projection.delay_steps, rounded.correction.size()).first->second;
      std::ranges::transform(bias, rounded.correction, bias.begin(), std::plus());
      for (Projection& part : rounded.parts) {
        part.delay_steps = retimed_delay(projection, options.start_steps);
        if (!is_silent(part)) program.projections.push_back(std::move(part));
      }
    }
    program.populations.push_back(
        round_population(context, scales, p, std::move(corrections), options.steps, notes));
    program.populations.back().start_step = options.start_steps[p];
  }
  for (Tap& tap : program.taps) {
    for (TapPart& part : tap.parts) {
      rescale_tap(part, program.populations[part.population], scales.populations[part.population],
                  target.capabilities.stock_neuron.has_value());
    }
  }
  return program;
}

}  // namespace lifc
