#include "compiler/pipeline/compile.h"

#include <fmt/format.h>

#include <set>

#include "compiler/mapping/mapping.h"
#include "compiler/passes/passes.h"
#include "compiler/pipeline/dataset.h"
#include "compiler/quantize/profile.h"
#include "compiler/quantize/quantize.h"
#include "models/simulate/simulate.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/text.h"
#include "runtime/program/validate.h"
#include "runtime/trace/decode.h"

namespace lifc {
namespace {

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

void legalise(Network& network, const Target& target, const Input& input,
              const CompileOptions& options, Notes& notes) {
  if (target.capabilities.stock_neuron) {
    lower_to_stock_neurons(network, notes);
    cluster_decays(network, choose_decay_groups(network, options), options.steps, notes);
    split_by_decay(network, notes);
    prune(network, options.steps);
  }
  if (target.capabilities.rigid_convolution)
    relay_input_convolutions(network, target, input, notes);
}

}  // namespace

Compilation compile(const Network& network, const Target& target, const CompileOptions& options) {
  validate(network);
  check_options(network, target, options);
  Compilation result;
  Notes& notes = result.notes;
  const Samples<float>* calibration = options.calibration ? &*options.calibration : nullptr;
  QuantizeOptions formats{
      .steps = options.steps,
      .input = choose_input_levels(network.input_shape, calibration, options.input_range,
                                   options.input_bits),
      .weight_bits = options.weight_bits.value_or(target.formats.weights.default_bits)};
  if (calibration == nullptr) {
    notes.push_back(fmt::format(
        "without --calibrate, scales allow for the worst input{}, which costs precision",
        options.input_range ? "" : " from 0 to 1 (see --input-range)"));
  }

  options.on_stage("lowering");
  Network lowered = network;
  fuse_junctions(lowered, notes);
  fold_gains(lowered, notes);
  prune(lowered, options.steps);
  validate(lowered);
  legalise(lowered, target, formats.input, options, notes);
  formats.start_steps = retime(lowered, target);
  if (target.capabilities.rigid_convolution) {
    expand_convolutions(lowered, target, formats.start_steps, notes);
  }
  validate(lowered);

  options.on_stage("finding ranges");
  const Profile profile =
      calibration != nullptr
          ? calibrated_profile(lowered, formats.input, *calibration, options.threads)
          : worst_case_profile(lowered, formats.input, options.steps);
  options.on_stage("quantizing");
  result.program = quantize(lowered, target, profile, formats, notes);
  validate(result.program);
  target.check(result.program);

  options.on_stage("mapping");
  result.mapping = map_to_cores(result.program, target, options.mapping);
  validate(result.mapping, result.program);
  std::set<std::string> seen;
  std::erase_if(notes, [&](const std::string& note) { return !seen.insert(note).second; });
  return result;
}

}  // namespace lifc
