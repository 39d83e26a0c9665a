#include "compiler/pipeline/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "compiler/evaluate/dataset.h"
#include "compiler/evaluate/runner.h"
#include "compiler/lower/lower.h"
#include "compiler/mapping/mapping.h"
#include "compiler/quantize/grid.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"

namespace lifc {
namespace {

/// The output's relative error above which more bits are tried, less a margin for few samples.
constexpr double tolerated_error = 0.05;
/// More bits must leave no more than this share of the distance. The input's cost no memory.
constexpr double worthwhile = 0.75;
constexpr double worthwhile_for_input = 0.95;

/// A step up in precision.
struct Rung {
  int input_bits = 0;
  bool widest_weights = false;
  std::size_t decay_groups = 0;
};
constexpr std::array rungs{Rung{10, false, 32}, Rung{10, true, 32}, Rung{12, true, 64},
                           Rung{15, true, 64}};

/// More groups cost more populations and blocks of weights, so they must earn their place.
std::size_t choose_decay_groups(const Groundwork& ground) {
  constexpr std::size_t few = 8;
  constexpr std::size_t many = 16;
  const CompileOptions& options = ground.options;
  if (options.decay_groups) return *options.decay_groups;
  if (!options.calibration) return few;
  Network clustered = ground.network;
  Notes changes;
  cluster_decays(clustered, few, options.steps, changes);
  if (changes.empty()) return few;
  const Samples<float>& samples = ground.data.all;
  const auto classes = [&](const Network& network) {
    return FloatRunner(network, {.output = network.outputs.front().name}, options.threads)
        .run(samples)
        .classes;
  };
  return 50 * count_equal(classes(ground.network), classes(clustered)) >= 49 * samples.count ? few
                                                                                             : many;
}

/// Gives `bits` to each input that `earlier` levels, if there are any, do not hold exactly.
std::vector<Input> input_levels(const Groundwork& ground, int bits,
                                std::vector<Input> earlier = {}) {
  const CompileOptions& options = ground.options;
  const Network& network = ground.network;
  std::vector<Input> inputs;
  for (std::size_t k = 0; k < network.inputs.size(); ++k) {
    const Samples<float> data =
        ground.data.all.columns(first_column(network, from_input(k)), network.inputs[k].size());
    const auto range =
        options.input_ranges.contains(k) ? std::optional(options.input_ranges.at(k)) : std::nullopt;
    inputs.push_back(!earlier.empty() && is_exact(earlier[k], data)
                         ? earlier[k]
                         : choose_input_levels(network, k, options.calibration ? &data : nullptr,
                                               range, options.input_bits.value_or(bits)));
  }
  return inputs;
}

/// Raises what the options leave open.
Recipe raised(Recipe recipe, const Rung& rung, const Groundwork& ground) {
  const CompileOptions& options = ground.options;
  recipe.inputs = input_levels(ground, rung.input_bits, recipe.inputs);
  if (rung.widest_weights && !options.weight_bits)
    recipe.weight_bits = widest_weights(ground.target.formats.weights);
  if (!options.decay_groups) {
    Network clustered = ground.network;
    Notes changes;
    cluster_decays(clustered, recipe.decay_groups, options.steps, changes);
    if (!changes.empty()) recipe.decay_groups = rung.decay_groups;
  }
  return recipe;
}

std::string raise_note(const Recipe& usual, const Recipe& used, double error) {
  std::vector<std::string> changes;
  if (used.inputs != usual.inputs) {
    unsigned largest = 0;
    for (const Input& input : used.inputs)
      largest = std::max<unsigned>(largest, std::max(input.max, -input.min));
    changes.push_back(fmt::format("{} input bits", std::bit_width(largest)));
  }
  if (used.weight_bits != usual.weight_bits)
    changes.push_back(fmt::format("{} weight bits", used.weight_bits));
  if (used.decay_groups != usual.decay_groups)
    changes.push_back(fmt::format("up to {} decay groups", used.decay_groups));
  return fmt::format(
      "the default precision left the output off by {:.3g}%, so the program has {}; {}, {} and {} "
      "fix these",
      100 * error, fmt::join(changes, " and "), option("input-bits"), option("weight-bits"),
      option("decay-groups"));
}

struct Judged {
  Candidate candidate;
  SelfCheck check;

  double error() const { return check.loss.judged().relative_error(); }
  bool is_faithful() const {
    const double margin = 1 + 4 / std::sqrt(check.loss.samples());
    return error() * margin <= tolerated_error && check.loss.severity() == Severity::sound;
  }
};

Judged judged(const Groundwork& ground, const Recipe& recipe, const SelfChecker& checker) {
  Candidate candidate = make_candidate(ground, recipe);
  ground.options.on_stage("checking");
  SelfCheck check = checker.check(candidate.program);
  return {std::move(candidate), std::move(check)};
}

/// Refining wins node by node, which need not add up to a better output.
Judged refined_or_plain(const Groundwork& ground, Recipe recipe, const SelfChecker& checker) {
  Judged refined = judged(ground, recipe, checker);
  if (!recipe.refines || refined.check.distance == 0) return refined;
  const auto is_tuned = [](const TuningChoice& choice) { return choice.tuned != choice.rounded; };
  if (!refined.candidate.is_fitted && std::ranges::none_of(refined.candidate.tunings, is_tuned))
    return refined;
  recipe.refines = false;
  Judged plain = judged(ground, recipe, checker);
  return refined.check.distance < plain.check.distance ? std::move(refined) : std::move(plain);
}

void climb(const Groundwork& ground, const Recipe& usual, const SelfChecker& checker,
           Judged& best) {
  const double usual_error = best.error();
  Recipe recipe = usual;
  std::string note;
  for (const Rung& rung : rungs) {
    if (best.is_faithful()) break;
    const Recipe next = raised(recipe, rung, ground);
    if (next == std::exchange(recipe, next)) continue;
    try {
      Judged other = refined_or_plain(ground, recipe, checker);
      const Recipe& kept = best.candidate.recipe;
      const bool is_free =
          recipe.weight_bits == kept.weight_bits && recipe.decay_groups == kept.decay_groups;
      if (other.check.distance >
          (is_free ? worthwhile_for_input : worthwhile) * best.check.distance)
        continue;
      map_to_cores(other.candidate.program, ground.target, ground.options.mapping);
      best = std::move(other);
      note = raise_note(usual, recipe, usual_error);
    } catch (const Error&) {
      continue;  // The target has no room for it.
    }
  }
  if (!note.empty()) best.candidate.notes.push_back(note);
}

/// Takes scales at which it does not matter what a chip shifts, if they cost no accuracy.
void prefer_whole_products(const Groundwork& ground, const SelfChecker& checker, Judged& best) {
  // Below this shift, whole products would leave a weight fewer than four bits.
  constexpr int least_hopeful_shift = -5;
  const auto rounding = [](const Judged& one) {
    return std::ranges::count_if(one.candidate.program.projections, rounds_its_sum);
  };
  const auto is_hopeless = [](const Projection& projection) {
    return projection.shift < least_hopeful_shift && rounds_its_sum(projection);
  };
  if (rounding(best) == 0 || std::ranges::any_of(best.candidate.program.projections, is_hopeless))
    return;
  Recipe recipe = best.candidate.recipe;
  recipe.whole_products = true;
  Judged other = judged(ground, recipe, checker);
  const bool keeps_classes = other.check.loss.agreeing() >= best.check.loss.agreeing();
  const bool keeps_values = other.error() <= 1.1 * best.error() ||
                            (other.is_faithful() && other.error() <= best.error() + 0.005);
  if (rounding(other) > 0 || !keeps_classes || !keeps_values) return;
  other.candidate.notes = std::move(best.candidate.notes);
  best = std::move(other);
}

}  // namespace

Selection select_candidate(const Network& model, const Groundwork& ground) {
  const CompileOptions& options = ground.options;
  const Calibration& data = ground.data;
  const Recipe usual{input_levels(ground, default_input_bits),
                     options.weight_bits.value_or(ground.target.formats.weights.default_bits),
                     choose_decay_groups(ground), !options.plain_rounding};
  if (data.judged.count == 0) return {make_candidate(ground, usual)};

  std::optional<SelfChecker> checker(std::in_place, model, data.judged, options.threads);
  if (checker->is_thin() && data.fitted > 0) {
    // Rare spikes need all the samples there are, the held-out ones first.
    const std::size_t count = std::min(data.all.count, most_compared(model, options.steps));
    checker.emplace(model, data.all.slice(data.all.count - count, count), options.threads);
  }
  Judged best = refined_or_plain(ground, usual, *checker);
  // On a few samples, a small error may be one spike's chance.
  const bool has_grounds = data.fitted > 0 || best.check.loss.severity() != Severity::sound;
  if (options.calibration && has_grounds && checker->responds() &&
      !asks_for_less(ground.target, options))
    climb(ground, usual, *checker, best);
  if (ground.target.formats.weights.may_shift_products && !options.plain_rounding)
    prefer_whole_products(ground, *checker, best);
  return {std::move(best.candidate), std::move(best.check)};
}

}  // namespace lifc
