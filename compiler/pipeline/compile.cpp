#include "compiler/pipeline/compile.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "compiler/lower/lower.h"
#include "compiler/mapping/tick.h"
#include "compiler/pipeline/continuous.h"
#include "compiler/pipeline/selection.h"
#include "compiler/proof/safety.h"
#include "runtime/base/error.h"
#include "runtime/base/limits.h"
#include "runtime/base/option.h"
#include "runtime/program/validate.h"

namespace lifc {
namespace {

void check_range(const std::string& what, std::size_t value, std::size_t low, std::size_t high) {
  if (low <= value && value <= high) return;
  throw Error(fmt::format("{} is {}", what, static_cast<std::ptrdiff_t>(value)),
              fmt::format("choose a value from {} to {}", low, high));
}

void check_options(const Network& network, const Target& target, const CompileOptions& options) {
  const WeightFormat& weights = target.formats.weights;
  check_range(option("steps"), options.steps, 1, limits::steps);
  check_range(option("weight-bits"), options.weight_bits.value_or(weights.default_bits),
              weights.min_bits, weights.max_bits);
  for (const auto& [name, bits] : options.layer_bits)
    check_range("a layer's weight bits", bits, weights.min_bits, weights.max_bits);
  check_range(option("decay-bits"), options.decay_bits.value_or(1), 1,
              target.formats.voltage.decay_bits);
  check_range(option("input-bits"), options.input_bits.value_or(1), 1, 15);
  check_range(option("decay-groups"), options.decay_groups.value_or(1), 1, 256);
  if (const auto tick = options.mapping.tick_seconds) {
    if (!target.costs.tick_seconds)
      throw Error(fmt::format("the steps of target '{}' follow no timer", target.name),
                  fmt::format("leave out {}", option("tick")));
    if (!(*tick >= 1e-6 && *tick <= 1))
      throw Error(fmt::format("{} cannot be {}", option("tick"), *tick),
                  "give seconds from 1e-6 to 1, such as 0.002");
  }
  for (const auto& [k, range] : options.input_ranges) {
    if (range.low < range.high) continue;
    throw Error(fmt::format("{} is empty: {} to {}", option("input-range"), range.low, range.high),
                "give the least value first, such as 0:1");
  }
  if (const auto& data = options.calibration;
      data &&
      (data->count == 0 || data->steps != options.steps || data->width != network.input_size())) {
    throw Error("the calibration data does not have the network's input size and steps",
                "pass at least one sample like those that the network will run on");
  }
  if (options.calibration) check_calibration(network, *options.calibration, options.input_ranges);
  for (const Output& output : network.outputs)
    check_decoder(network.taps[output.tap], output.decoder);
}

Calibration prepare_data(const Network& network, const CompileOptions& options, Notes& notes) {
  if (!options.calibration) {
    notes.push_back(
        fmt::format("without {}, scales allow for the worst input{}, which costs precision",
                    option("calibrate"),
                    options.input_ranges.size() == network.inputs.size()
                        ? ""
                        : fmt::format(" from 0 to 1 (see {})", option("input-range"))));
    return probes(network, options.steps, options.input_ranges);
  }
  Notes left_out;
  const Samples<float> usual =
      without_outliers(network, *options.calibration, options.input_ranges, left_out);
  if (left_out.empty()) return divide(network, usual, notes);
  // If the network answers to nothing else, the outliers are what it was made for.
  const std::size_t count = std::min(usual.count, most_compared(network, options.steps));
  if (!SelfChecker(network, usual.slice(0, count), options.threads).responds())
    return divide(network, *options.calibration, notes);
  notes.push_back(left_out.front());
  return divide(network, usual, notes);
}

}  // namespace

bool asks_for_less(const Target& target, const CompileOptions& options) {
  const int weight_bits = target.formats.weights.default_bits;
  const int decay_bits = target.formats.voltage.decay_bits;
  return options.weight_bits.value_or(weight_bits) < weight_bits ||
         std::ranges::any_of(options.layer_bits,
                             [&](const auto& layer) { return layer.second < weight_bits; }) ||
         options.input_bits.value_or(default_input_bits) < default_input_bits ||
         options.decay_bits.value_or(decay_bits) < decay_bits || options.decay_groups ||
         options.plain_rounding;
}

Network canonical_form(Network network, const Target& target, std::size_t steps, Notes& notes) {
  const CoreLimits& cores = target.limits;
  // Half, since a neuron may have other projections.
  fuse_junctions(
      network, notes, lower_pools_and_sums(network),
      cores.routing == Routing::unicast ? std::optional(cores.routing_entries / 2) : std::nullopt);
  fold_gains(network, notes);
  fold_output_factors(network);
  prune(network, steps);
  validate(network);
  return network;
}

Compilation quantize_model(const Network& network, const Target& target,
                           const CompileOptions& given) {
  validate(network);
  check_options(network, target, given);
  const std::optional<CompileOptions> joined =
      given.endless ? std::optional(with_joined_windows(network, given)) : std::nullopt;
  const CompileOptions& options = joined ? *joined : given;
  Compilation result{{.reduced_precision = asks_for_less(target, options)}};
  Notes& notes = result.notes;
  Network canonical = canonical_form(network, target, limits::steps, notes);
  result.is_cut = prune(canonical, options.most_steps());
  if (options.endless) {
    result.window_steps = given.steps;
    require_bounded(canonical, options, notes);
  }
  const Calibration data = prepare_data(canonical, options, notes);
  choose_forms(canonical, target, notes);
  Groundwork ground{canonical, target, options, data};
  if (options.calibration)
    ground.drives =
        mean_drives(canonical, data.all, data.fitted > 0 ? data.fitted : data.all.count);

  auto [candidate, check] = select_candidate(network, ground);
  result.program = std::move(candidate.program);
  result.is_cut = result.is_cut || candidate.is_cut;
  result.check = std::move(check);
  result.lowered = std::move(candidate.lowered);
  notes.insert(notes.end(), candidate.notes.begin(), candidate.notes.end());
  for (const TuningChoice& choice : candidate.tunings) {
    result.tunings.push_back(choice.tuned);
    result.tunings.back().shares =
        measure_shares(canonical, choice, result.program, target, ground.drives);
  }

  if (options.calibration) result.levels = clipped_levels(result.program, data.all);
  return result;
}

void finish(Compilation& compilation, const Target& target, const CompileOptions& options) {
  const Program& program = compilation.program;
  Notes& notes = compilation.notes;
  validate(program);
  target.check(program);
  options.on_stage("bounding overflow");
  compilation.safety = assess_safety(program, compilation.levels, options.threads, notes);
  options.on_stage("mapping");
  compilation.mapping =
      map_within_tick(program, target, options.mapping, compilation.levels, notes);
  validate(compilation.mapping, program);
  std::set<std::string> seen;
  std::erase_if(notes, [&](const std::string& note) { return !seen.insert(note).second; });
  options.on_stage("emitting");
  compilation.target = target.name;
  compilation.id = program_id(program, compilation.mapping);
  compilation.emitted = target.emit(program, compilation.mapping, compilation.id);
}

}  // namespace lifc
