#include "compiler/pipeline/candidate.h"

#include <algorithm>

#include "compiler/lower/lower.h"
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
    return measured_profile(network, data.all, data.fitted > 0 ? data.fitted : data.all.count,
                            ground.options.threads);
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
  const QuantizeOptions formats{
      .steps = options.endless ? std::nullopt : std::optional(options.steps),
      .inputs = recipe.inputs,
      .weight_bits = recipe.weight_bits,
      .layer_bits = options.layer_bits,
      .start_steps = retime(network, target),
      .calibration = recipe.refines && ground.data.fitted > 0 ? &ground.data : nullptr,
      .threads = options.threads,
      .whole_products = recipe.whole_products};
  const auto quantize_for = [&](const Profile& ranges, Notes& remarks) {
    return quantize(network, target, ranges, formats, remarks);
  };
  candidate.program = options.no_overflow
                          ? quantize_without_overflow(worst, profile, quantize_for, notes)
                          : quantize_for(profile, notes);
  validate(candidate.program);
  target.check(candidate.program);
  return candidate;
}

}  // namespace lifc
