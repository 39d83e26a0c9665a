#include "compiler/pipeline/compile.h"

#include <fmt/format.h>

#include <set>

#include "compiler/mapping/mapping.h"
#include "compiler/passes/passes.h"
#include "compiler/pipeline/dataset.h"
#include "compiler/proof/safe_scales.h"
#include "compiler/proof/safety.h"
#include "compiler/quantize/profile.h"
#include "compiler/quantize/quantize.h"
#include "compiler/tuning/tuning.h"
#include "models/simulate/simulate.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/program/validate.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

/// Weights fitted to fewer samples follow their noise.
constexpr std::size_t fewest_samples_to_fit = 16;

void check_range(const char* option, std::size_t value, std::size_t low, std::size_t high) {
  if (low <= value && value <= high) return;
  throw Error(fmt::format("{} is {}", option, static_cast<std::ptrdiff_t>(value)),
              fmt::format("choose a value from {} to {}", low, high));
}

void check_options(const Network& network, const Target& target, const CompileOptions& options) {
  const WeightFormat& weights = target.formats.weights;
  check_range("--steps", options.steps, 1, limits::steps);
  check_range("--weight-bits", options.weight_bits.value_or(weights.default_bits), weights.min_bits,
              weights.max_bits);
  for (const auto& [name, bits] : options.layer_bits)
    check_range("a layer's weight bits", bits, weights.min_bits, weights.max_bits);
  check_range("--decay-bits", options.decay_bits.value_or(1), 1, target.formats.voltage.decay_bits);
  check_range("--input-bits", options.input_bits, 1, 15);
  check_range("--decay-groups", options.decay_groups.value_or(1), 1, 256);
  if (const auto& range = options.input_range; range && !(range->low < range->high)) {
    throw Error(fmt::format("--input-range is empty: {} to {}", range->low, range->high),
                "give the least value first, such as 0:1");
  }
  if (const auto& data = options.calibration;
      data &&
      (data->count == 0 || data->steps != options.steps || data->width != network.input_size())) {
    throw Error("the calibration data does not have the network's input size and steps",
                "pass at least one sample like those that the network will run on");
  }
  Recording unused(network.populations.size());
  watch_tap(network.taps[network.output.tap], network.output.decoder, unused);
}

std::vector<std::int64_t> float_classes(const Network& network, const CompileOptions& options) {
  const Tap& tap = network.taps[network.output.tap];
  const Decoder decoder = tap.spiking ? Decoder::count : Decoder::potential;
  Recording recording(network.populations.size());
  watch_tap(tap, decoder, recording);
  return predict(decode(
      tap, decoder, FloatSimulator(network).run(*options.calibration, recording, options.threads)));
}

/// More groups cost more populations and blocks of weights, so they must earn their place.
std::size_t choose_decay_groups(const Network& network, const CompileOptions& options) {
  constexpr std::size_t few = 8;
  constexpr std::size_t many = 16;
  if (options.decay_groups) return *options.decay_groups;
  if (!options.calibration) return few;
  Network clustered = network;
  Notes changes;
  cluster_decays(clustered, few, options.steps, changes);
  if (changes.empty()) return few;
  const std::size_t kept =
      count_equal(float_classes(network, options), float_classes(clustered, options));
  return 50 * kept >= 49 * options.calibration->count ? few : many;
}

/// Rebuilds a network, whose decays are final, from what the target has. Returns the start steps.
std::vector<std::size_t> legalise(Network& network, const Target& target, const Input& input,
                                  std::size_t steps, Notes& notes) {
  if (target.capabilities.stock_neuron) {
    lower_to_stock_neurons(network, notes);
    split_by_decay(network, notes);
    prune(network, steps);
  }
  if (target.capabilities.rigid_convolution)
    relay_input_convolutions(network, target, input, notes);
  std::vector<std::size_t> starts = retime(network, target);
  if (target.capabilities.rigid_convolution) expand_convolutions(network, target, starts, notes);
  validate(network);
  return starts;
}

}  // namespace

Network canonical_form(Network network, std::size_t steps, Notes& notes) {
  fuse_junctions(network, notes);
  fold_gains(network, notes);
  prune(network, steps);
  validate(network);
  return network;
}

Compilation compile(const Network& network, const Target& target, const CompileOptions& options) {
  validate(network);
  check_options(network, target, options);
  Compilation result;
  Notes& notes = result.notes;
  const Samples<float>* calibration = options.calibration ? &*options.calibration : nullptr;
  const bool too_few = calibration != nullptr && calibration->count < fewest_samples_to_fit;
  QuantizeOptions formats{
      .steps = options.steps,
      .input = choose_input_levels(network.input_shape, calibration, options.input_range,
                                   options.input_bits),
      .weight_bits = options.weight_bits.value_or(target.formats.weights.default_bits),
      .layer_bits = options.layer_bits,
      .calibration = options.plain_rounding || too_few ? nullptr : calibration,
      .threads = options.threads};
  if (calibration == nullptr) {
    notes.push_back(fmt::format(
        "without --calibrate, scales allow for the worst input{}, which costs precision",
        options.input_range ? "" : " from 0 to 1 (see --input-range)"));
  }

  if (too_few) {
    notes.push_back(fmt::format(
        "fewer than {} calibration samples give only ranges, so weights are rounded to nearest",
        fewest_samples_to_fit));
  }

  options.on_stage("tuning decays");
  Network canonical = canonical_form(network, options.steps, notes);
  if (target.capabilities.stock_neuron) simplify_firing(canonical, notes);
  Network lowered = canonical;
  if (target.capabilities.stock_neuron) {
    cluster_decays(lowered, choose_decay_groups(lowered, options), options.steps, notes);
  }
  const TuningOptions tuning{
      options.steps, options.decay_bits, !options.plain_rounding,
      calibration != nullptr ? mean_drives(canonical, *calibration) : MeanDrives{}};
  const std::vector<TuningChoice> choices =
      choose_tunings(canonical, lowered, target, tuning, notes);
  for (const TuningChoice& choice : choices)
    apply_tuning(lowered.populations[choice.population], choice.tuned);

  options.on_stage("lowering");
  formats.start_steps = legalise(lowered, target, formats.input, options.steps, notes);

  options.on_stage("finding ranges");
  const Profile profile =
      calibration != nullptr
          ? calibrated_profile(lowered, formats.input, *calibration, options.threads)
          : worst_case_profile(lowered, formats.input, options.steps);
  options.on_stage("quantizing");
  const auto quantize_for = [&](const Profile& ranges, Notes& remarks) {
    return quantize(lowered, target, ranges, formats, remarks);
  };
  result.program =
      options.no_overflow
          ? quantize_without_overflow(worst_case_profile(lowered, formats.input, options.steps),
                                      profile, quantize_for, notes)
          : quantize_for(profile, notes);
  validate(result.program);
  target.check(result.program);
  for (const TuningChoice& choice : choices) {
    result.tunings.push_back(choice.tuned);
    result.tunings.back().shares =
        measure_shares(canonical, choice, result.program, target, tuning.drives);
  }

  options.on_stage("bounding overflow");
  result.safety = assess_safety(result.program, calibration, options.threads, notes);

  options.on_stage("mapping");
  result.mapping = map_to_cores(result.program, target, options.mapping);
  validate(result.mapping, result.program);
  std::set<std::string> seen;
  std::erase_if(notes, [&](const std::string& note) { return !seen.insert(note).second; });
  return result;
}

}  // namespace lifc
