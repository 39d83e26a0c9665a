#include "compiler/quantize/quantize.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "compiler/passes/edit.h"
#include "compiler/passes/judge.h"
#include "compiler/quantize/copies.h"
#include "compiler/quantize/populations.h"
#include "compiler/quantize/projections.h"
#include "compiler/quantize/scales.h"
#include "runtime/base/interrupt.h"
#include "runtime/reference/reference.h"

namespace lifc {
namespace {

QuantizeContext make_context(const Network& network, const Target& target, const Profile& profile,
                             const QuantizeOptions& options) {
  QuantizeContext context{network,
                          target,
                          options.inputs,
                          profile,
                          options.calibration != nullptr,
                          options.whole_products,
                          options.threads};
  context.incoming.resize(network.populations.size());
  context.graded.resize(network.populations.size());
  for (std::size_t k = 0; k < network.projections.size(); ++k) {
    const FloatProjection& projection = network.projections[k];
    const auto own = options.layer_bits.find(projection.name);
    int bits = own != options.layer_bits.end() ? own->second : options.weight_bits;
    // A second projection needs a shift, and a neuron's feedback gets one where it needs it.
    if (context.has_fixed_shift(projection) || is_own_feedback(network, projection))
      bits = std::min(bits, target.formats.weights.max_bits);
    context.grids.push_back(options.trained != nullptr
                                ? options.trained->grids[k]
                                : weight_grid(target.formats.weights, bits, projection.weights));
    context.incoming[projection.target].push_back(k);
    if (!is_input(projection.source) && !network.populations[projection.source].firing) {
      context.graded[projection.source] = true;
    }
  }
  return context;
}

bool is_silent(const Projection& projection) {
  return std::ranges::all_of(stored_values(projection.weights),
                             [](int weight) { return weight == 0; });
}

/// Whether a neuron without input sits at its threshold, so that the least bias would flip it.
bool ties_at_rest(const FloatPopulation& population, std::size_t i, double scale) {
  if (!population.firing) return false;
  double rest = population.voltage_bias[i];
  for (const auto& bias : population.biases) rest += bias.values[i];
  const double threshold = population.firing->threshold[i];
  const bool remembers =
      population.adaptation || population.voltage.keep[i] > 0 || (population.current_keep(i) > 0);
  return scale * (remembers ? std::abs(threshold) + std::abs(rest) : std::abs(threshold - rest)) <
         1;
}

/// One way to round the projections onto a population, in the order of `context.incoming`.
using RoundedInputs = std::vector<RoundedProjection>;

RoundedInputs round_incoming(const QuantizeContext& context, const Scales& scales, std::size_t p,
                             const TraceSet& traces, bool corrects_means) {
  RoundedInputs rounding = round_projections(context, scales, p, traces, corrects_means);
  const FloatPopulation& population = context.network.populations[p];
  for (std::size_t i = 0; i < population.size; ++i) {
    if (!ties_at_rest(population, i, scales.populations[p].scale[i])) continue;
    for (RoundedProjection& one : rounding) one.floor_error[i] = one.mean_error[i] = 0;
  }
  return rounding;
}

/// Gives the float network `rounded` what a population's rounding amounts to.
void apply(const QuantizeContext& context, const Scales& scales, std::size_t p,
           const RoundedInputs& rounding, Network& rounded) {
  const std::vector<double>& scale = scales.populations[p].scale;
  rounded.populations[p].biases = context.network.populations[p].biases;
  for (std::size_t n = 0; n < rounding.size(); ++n) {
    FloatProjection& projection = rounded.projections[context.incoming[p][n]];
    projection.weights = rounding[n].effective;
    add_bias(rounded.populations[p], projection.delay_steps, per_neuron(scale.size(), [&](auto i) {
               return rounding[n].mean_error[i] / scale[i];
             }));
  }
}

/// Fits weights layer by layer, each on what the rounded layers before it send.
class Fitter {
 public:
  Fitter(const QuantizeContext& context, const Scales& scales, const Calibration& data)
      : context_(context),
        scales_(scales),
        rounded_(context.network),
        is_final_(rounded_.populations.size()),
        tracer_(context.network, data, context.threads),
        judge_(context.network, data.judged, context.threads) {}

  /// Chooses between fitted and nearest weights for each population of the next layer.
  std::vector<RoundedInputs> fit(const std::vector<std::size_t>& layer) {
    std::vector<std::size_t> matrices;
    for (const std::size_t p : layer) {
      std::ranges::copy_if(context_.incoming[p], std::back_inserter(matrices), [&](std::size_t k) {
        return !is_wiring(context_.network.projections[k].weights);
      });
    }
    const TraceSet traces = tracer_.trace(rounded_, matrices, is_final_);
    judge_.settle(rounded_, is_final_);
    auto [best, least] = try_all(layer, {}, false);
    auto [fitted, errors] = try_all(layer, traces, true);
    for (std::size_t n = 0; n < layer.size(); ++n) {
      if (errors[n] < least[n]) {
        best[n] = std::move(fitted[n]);
      } else {
        apply(context_, scales_, layer[n], best[n], rounded_);
      }
      is_final_[layer[n]] = true;
    }
    return std::move(best);
  }

 private:
  std::pair<std::vector<RoundedInputs>, std::vector<double>> try_all(
      const std::vector<std::size_t>& layer, const TraceSet& traces, bool corrects_means) {
    std::vector<RoundedInputs> roundings;
    for (const std::size_t p : layer) {
      throw_if_interrupted();
      roundings.push_back(round_incoming(context_, scales_, p, traces, corrects_means));
      apply(context_, scales_, p, roundings.back(), rounded_);
    }
    return {std::move(roundings), judge_.errors(rounded_, layer)};
  }

  const QuantizeContext& context_;
  const Scales& scales_;
  Network rounded_;
  std::vector<bool> is_final_;
  Tracer tracer_;
  Judge judge_;
};

/// Moves a population's projections into `program`, and returns the biases that go with them.
BiasSchedule add_projections(const QuantizeContext& context, std::size_t p, RoundedInputs rounding,
                             const QuantizeOptions& options, Program& program) {
  BiasSchedule corrections;
  for (std::size_t n = 0; n < rounding.size(); ++n) {
    RoundedProjection& result = rounding[n];
    const FloatProjection& projection = context.network.projections[context.incoming[p][n]];
    auto& bias =
        corrections.try_emplace(projection.delay_steps, result.offset.size()).first->second;
    for (std::size_t i = 0; i < bias.size(); ++i)
      bias[i] += result.mean_error[i] + result.floor_error[i] + result.offset[i];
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
  const Scales scales = options.trained != nullptr ? keep_scales(context, options.trained->scales)
                                                   : choose_scales(context);
  if (options.choices != nullptr) *options.choices = {scales, context.grids, network};
  Program program{.steps = options.steps,
                  .inputs = options.inputs,
                  .populations = std::vector<Population>(network.populations.size()),
                  .taps = network.taps,
                  .outputs = network.outputs};
  // Populations that start together form a layer, which is calibrated on the rounded ones before
  // it.
  std::map<std::size_t, std::vector<std::size_t>> layers;
  for (std::size_t p = 0; p < network.populations.size(); ++p)
    layers[options.start_steps[p]].push_back(p);
  std::optional<Fitter> fitter;
  if (options.calibration != nullptr) fitter.emplace(context, scales, *options.calibration);
  for (const auto& [start_step, layer] : layers) {
    std::vector<RoundedInputs> fitted;
    if (fitter) fitted = fitter->fit(layer);
    for (std::size_t n = 0; n < layer.size(); ++n) {
      throw_if_interrupted();
      const std::size_t p = layer[n];
      RoundedInputs rounding =
          fitter ? std::move(fitted[n]) : round_incoming(context, scales, p, {}, false);
      if (Choices* choices = options.choices) {
        apply(context, scales, p, rounding, choices->rounded);
        for (std::size_t k = 0; k < rounding.size(); ++k)
          choices->scales.shifts[context.incoming[p][k]] = rounding[k].parts.back().shift;
      }
      BiasSchedule corrections = add_projections(context, p, std::move(rounding), options, program);
      program.populations[p] =
          round_population(context, scales, p, std::move(corrections), options.steps, notes);
      Population& population = program.populations[p];
      population.start_step = start_step;
      if (context.is_stock(p) && !options.steps) {
        // Nothing clears what its voltage bias adds while the first input is on its way.
        population.voltage.initial =
            idle_voltages(population, start_step).value_or(population.voltage.initial);
      }
    }
  }
  for (Tap& tap : program.taps) {
    for (TapPart& part : tap.parts) {
      rescale_tap(part, program.populations[part.population], scales.populations[part.population],
                  context.is_stock(part.population));
    }
  }
  connect_copies(context, program);
  return program;
}

}  // namespace lifc
