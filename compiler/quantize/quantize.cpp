#include "compiler/quantize/quantize.h"

#include <algorithm>
#include <map>

#include "compiler/passes/edit.h"
#include "compiler/quantize/populations.h"
#include "compiler/quantize/projections.h"
#include "compiler/quantize/scales.h"
#include "runtime/base/interrupt.h"

namespace lifc {
namespace {

QuantizeContext make_context(const Network& network, const Target& target, const Profile& profile,
                             const QuantizeOptions& options) {
  QuantizeContext context{network, target, options.input, profile, options.calibration != nullptr};
  context.incoming.resize(network.populations.size());
  context.graded.resize(network.populations.size());
  for (std::size_t k = 0; k < network.projections.size(); ++k) {
    const FloatProjection& projection = network.projections[k];
    const auto own = options.layer_bits.find(projection.name);
    const int bits = own != options.layer_bits.end() ? own->second : options.weight_bits;
    context.grids.push_back(weight_grid(target.formats.weights, bits, projection.weights));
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

/// Rounds a population's projections into `program` and into the float network `rounded`, and
/// returns the biases that make up for it.
BiasSchedule round_incoming(const QuantizeContext& context, const Scales& scales, std::size_t p,
                            const FeatureSet& features, const QuantizeOptions& options,
                            Network& rounded, Program& program) {
  BiasSchedule corrections;
  const std::vector<double>& scale = scales.populations[p].scale;
  std::vector<RoundedProjection> results = round_projections(context, scales, p, features);
  for (std::size_t n = 0; n < results.size(); ++n) {
    RoundedProjection& result = results[n];
    FloatProjection& projection = rounded.projections[context.incoming[p][n]];
    projection.weights = std::move(result.effective);
    add_bias(rounded.populations[p], projection.delay_steps,
             per_neuron(scale.size(), [&](auto i) { return result.mean_error[i] / scale[i]; }));
    auto& bias = corrections.try_emplace(projection.delay_steps, scale.size()).first->second;
    for (std::size_t i = 0; i < scale.size(); ++i)
      bias[i] += result.mean_error[i] + result.offset[i];
    for (Projection& part : result.parts) {
      part.delay_steps = retimed_delay(projection, options.start_steps);
      if (!is_silent(part)) program.projections.push_back(std::move(part));
    }
  }
  return corrections;
}

}  // namespace

Program quantize(const Network& network, const Target& target, const Profile& profile,
                 const QuantizeOptions& options, Notes& notes) {
  const QuantizeContext context = make_context(network, target, profile, options);
  const Scales scales = choose_scales(context);
  Program program{.steps = options.steps,
                  .input = options.input,
                  .populations = std::vector<Population>(network.populations.size()),
                  .taps = network.taps,
                  .output = network.output};
  // Populations that start together form a layer, which is calibrated on the rounded ones before
  // it.
  std::map<std::size_t, std::vector<std::size_t>> layers;
  for (std::size_t p = 0; p < network.populations.size(); ++p)
    layers[options.start_steps[p]].push_back(p);
  Network rounded = network;
  for (const auto& [start_step, layer] : layers) {
    std::vector<std::size_t> matrices;
    for (const std::size_t p : layer) {
      std::ranges::copy_if(context.incoming[p], std::back_inserter(matrices), [&](std::size_t k) {
        return !is_one_to_one(network.projections[k].weights);
      });
    }
    FeatureSet features;
    if (context.fits_weights)
      features =
          measure_features(network, rounded, matrices, *options.calibration, options.threads);
    for (const std::size_t p : layer) {
      throw_if_interrupted();
      BiasSchedule corrections =
          round_incoming(context, scales, p, features, options, rounded, program);
      program.populations[p] =
          round_population(context, scales, p, std::move(corrections), options.steps, notes);
      program.populations[p].start_step = start_step;
    }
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
