#include "compiler/pipeline/candidate.h"

#include <algorithm>

#include "compiler/lower/lower.h"
#include "compiler/passes/algebra.h"
#include "compiler/passes/edit.h"
#include "compiler/proof/safe_scales.h"
#include "compiler/quantize/copies.h"
#include "compiler/quantize/outliers.h"
#include "compiler/quantize/profile.h"
#include "compiler/quantize/quantize.h"
#include "runtime/program/validate.h"

namespace lifc {
namespace {

/// Returns the network with the decays that the target can hold.
Network with_final_decays(const Groundwork& ground, Candidate& candidate) {
  const CompileOptions& options = ground.options;
  Network network = ground.network;
  cluster_decays(network, candidate.recipe.decay_groups, options.steps, candidate.notes);
  candidate.tunings =
      choose_tunings(ground.network, network, ground.target,
                     {options.steps, options.decay_bits, candidate.recipe.refines, ground.drives},
                     candidate.notes);
  keep_better_tunings(ground.network, ground.data.judged, options.threads, candidate.tunings);
  for (const TuningChoice& choice : candidate.tunings)
    apply_tuning(network.populations[choice.population], choice.tuned);
  return network;
}

/// Returns what the network does with the data, if there is any use for that.
std::optional<Profile> measure(Network& network, const Groundwork& ground, Notes& notes) {
  const Calibration& data = ground.data;
  const bool needs_copies = std::ranges::any_of(network.populations, [](const auto& population) {
    return population.form.stock && sends_counts(population);
  });
  if (data.all.count == 0 || (!ground.options.calibration && !needs_copies)) return std::nullopt;
  const auto run = [&] {
    constexpr std::size_t most_kept = 4;
    auto& known = ground.profiles;
    const auto found = std::ranges::find(known, network, &std::pair<Network, Profile>::first);
    if (found != known.end()) return found->second;
    if (known.size() == most_kept) known.erase(known.begin());
    return known
        .emplace_back(network, measured_profile(network, data.all,
                                                data.fitted > 0 ? data.fitted : data.all.count,
                                                ground.options.threads))
        .second;
  };
  Profile measured = run();
  if (ground.options.calibration && split_by_range(network, measured, notes)) {
    prune(network, ground.options.most_steps());
    return run();
  }
  return measured;
}

}  // namespace

Candidate make_candidate(const Groundwork& ground, const Recipe& recipe) {
  const CompileOptions& options = ground.options;
  const Target& target = ground.target;
  Candidate candidate{recipe};
  Notes& notes = candidate.notes;
  options.on_stage("tuning decays");
  Network network = with_final_decays(ground, candidate);

  options.on_stage("lowering");
  lower_to_stock_neurons(network, notes);
  candidate.is_cut = prune(network, options.most_steps());
  lower_convolutions(network, target, recipe.inputs, notes);
  validate(network);

  options.on_stage("finding ranges");
  std::optional<Profile> measured = measure(network, ground, notes);
  const SpikeLimits limits = count_copies(network, measured ? &*measured : nullptr, notes);
  const Profile worst =
      worst_case_profile(network, recipe.inputs, options.steps, limits, options.endless);
  if (measured && options.endless) extend_to_any_length(network, options.steps, *measured);
  const Profile profile =
      measured && options.calibration
          ? with_headroom(network, std::move(*measured), ground.data.all.count, worst, limits)
          : worst;
  if (options.calibration) split_large_weights(network, target, recipe.inputs, profile, notes);

  options.on_stage("quantizing");
  // Rounding to so many bits leaves nothing for a fit to gain, but a kernel may be held to fewer.
  constexpr int fine_bits = 14;
  const auto is_coarse = [&](const FloatProjection& projection) {
    return options.layer_bits.contains(projection.name) ||
           (network.populations[projection.target].form.rigid_kernels &&
            is_convolution(projection.weights));
  };
  candidate.is_fitted =
      recipe.refines && ground.data.fitted > 0 &&
      (recipe.weight_bits < fine_bits || std::ranges::any_of(network.projections, is_coarse));
  Choices choices;
  QuantizeOptions formats{.steps = options.endless ? std::nullopt : std::optional(options.steps),
                          .inputs = recipe.inputs,
                          .weight_bits = recipe.weight_bits,
                          .layer_bits = options.layer_bits,
                          .start_steps = retime(network, target),
                          .calibration = candidate.is_fitted ? &ground.data : nullptr,
                          .threads = options.threads,
                          .whole_products = recipe.whole_products,
                          .choices = options.for_training ? &choices : nullptr};
  const auto quantize_for = [&](const Profile& ranges, Notes& remarks) {
    return quantize(network, target, ranges, formats, remarks);
  };
  candidate.program = options.no_overflow
                          ? quantize_without_overflow(worst, profile, quantize_for, notes)
                          : quantize_for(profile, notes);
  validate(candidate.program);
  target.check(candidate.program);
  if (!options.for_training) return candidate;
  constexpr std::size_t most_samples = 256;
  formats.calibration = nullptr;
  formats.choices = nullptr;
  const Samples<float>& all = ground.data.all;
  Samples<float> some = all.slice(0, 0);
  for (std::size_t k = 0, count = std::min(all.count, most_samples); k < count; ++k)
    some.append(all, k * all.count / count);
  candidate.lowered = std::make_shared<const Lowered>(
      Lowered{std::move(network), std::move(formats), std::move(choices), std::move(some),
              ground.data.judged});
  return candidate;
}

Program quantize_trained(const Network& network, const Scales& scales, const Lowered& start,
                         const Target& target) {
  QuantizeOptions formats = start.formats;
  const Choices kept{scales, start.choices.grids};
  formats.trained = &kept;
  const Samples<float>& samples = start.samples;
  Notes ignored;
  Profile measured = measured_profile(network, samples, samples.count, formats.threads);
  const SpikeLimits limits = count_copies(network, &measured, ignored);
  const Profile worst =
      worst_case_profile(network, formats.inputs, samples.steps, limits, !formats.steps);
  if (!formats.steps) extend_to_any_length(network, samples.steps, measured);
  Program program = quantize(
      network, target, with_headroom(network, std::move(measured), samples.count, worst, limits),
      formats, ignored);
  validate(program);
  target.check(program);
  return program;
}

}  // namespace lifc
