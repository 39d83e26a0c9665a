#include "compiler/verify/stages.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compiler/lower/lower.h"
#include "compiler/passes/map_weights.h"
#include "compiler/passes/passes.h"
#include "compiler/pipeline/compile.h"
#include "compiler/tuning/tuning.h"
#include "runtime/base/error.h"
#include "runtime/base/text.h"

namespace lifc {
namespace {

[[noreturn]] void refuse_foreign(const std::string& node) {
  throw Error(fmt::format("the program's node {} does not match the model's", quote(node)),
              "compile the model again");
}

/// Stock neurons without copies fire once a step.
void cap_spikes(Network& network, const Program& program) {
  for (const Tap& tap : network.taps) {
    FloatPopulation& population = network.populations[tap.parts.front().population];
    auto& firing = population.firing;
    const auto is_copied = [&](const TapPart& part) {
      return has_copies(program, part.population);
    };
    if (population.form.stock && firing &&
        std::ranges::none_of(find_tap(program.taps, tap.name).parts, is_copied))
      firing->message = Message::spike;
  }
}

void round_decays(Network& network, const std::vector<Tuning>& tunings) {
  for (const Tuning& tuning : tunings) {
    const auto population =
        std::ranges::find_if(network.populations, [&](const FloatPopulation& candidate) {
          return candidate.name == tuning.node && candidate.size == tuning.bias.size() &&
                 !is_junction(candidate);
        });
    if (population == network.populations.end()) refuse_foreign(tuning.node);
    apply_tuning(*population, tuning);
  }
}

void round_thresholds(Network& network, const Program& program) {
  for (const Tap& tap : network.taps) {
    const TapPart& whole = tap.parts.front();
    auto& firing = network.populations[whole.population].firing;
    if (!firing) continue;
    for (const TapPart& part : find_tap(program.taps, tap.name).parts) {
      const Population& population = program.populations[part.population];
      if (!population.firing) refuse_foreign(tap.name);
      firing->comparison = population.firing->comparison;
      for (std::size_t k = 0; k < population.size; ++k) {
        if (part.gain[k] == 0) continue;  // A copy.
        // A potential that lives in the current meets the threshold with the voltage bias added.
        const double level =
            population.firing->threshold[k] -
            (part.variable == Variable::current ? 1.0 * population.voltage_bias[k] : 0);
        const std::size_t i = part.positions[k];
        firing->threshold[i] =
            static_cast<float>((part.gain[k] * level + part.offset[k]) / whole.gain[i]);
      }
    }
  }
}

std::vector<float> floats(const std::vector<std::int32_t>& values, int shift = 0) {
  std::vector<float> result(values.size());
  std::ranges::transform(values, result.begin(), [&](double value) {
    return static_cast<float>(std::ldexp(value, shift));
  });
  return result;
}

/// The program's own numbers, with nothing truncated, floored or bounded.
Network in_float_arithmetic(const Program& program) {
  require_features(
      program,
      feature::integer_lif | feature::beyond_lif | feature::endless | feature::several_inputs,
      "the explanation");
  Network network{.taps = program.taps, .outputs = program.outputs};
  for (const Input& input : program.inputs) network.inputs.push_back({input.shape, input.name});
  for (const Population& integer : program.populations) {
    FloatPopulation& population =
        network.populations.emplace_back(junction(integer.name, integer.size));
    for (const auto& bias : integer.biases)
      add_bias(population, bias.first_step, floats(bias.values));
    std::ranges::fill(population.gain, std::exp2f(static_cast<float>(integer.drive_shift)));
    if (integer.current)
      population.current = {floats(integer.current->keep, -integer.current->decay_bits),
                            floats(integer.current->initial)};
    population.voltage.keep = floats(integer.voltage.keep, -integer.voltage.decay_bits);
    population.voltage_bias = floats(integer.voltage_bias);
    population.voltage.initial = floats(integer.voltage.initial);
    if (const auto& firing = integer.firing) {
      population.firing = {floats(firing->threshold),   firing->comparison, firing->reset,
                           floats(firing->reset_value), firing->message,    firing->max_spikes};
    }
    if (integer.floor) population.floor = floats(*integer.floor);
    if (!integer.adaptation) continue;
    population.adaptation = {{}, floats(integer.adaptation->initial)};
    for (const auto& term : integer.adaptation->terms) {
      population.adaptation->terms.push_back(
          {term.to, term.from, term.after_spike,
           floats(term.factors, term.from == TermSource::one ? 0 : -factor_bits)});
    }
  }
  for (const Projection& projection : program.projections) {
    const float unit = std::exp2f(static_cast<float>(projection.shift));
    network.projections.push_back(
        {projection.name, projection.source, projection.target,
         static_cast<std::size_t>(lag_steps(program, projection)),
         map_weights<float>(projection.weights, [&](auto, auto, float w) { return w * unit; })});
  }
  return network;
}

}  // namespace

std::vector<StageNetwork> stage_networks(const Network& model, const ProgramFile& file,
                                         const Target& target) {
  std::vector<StageNetwork> stages{{"input", model}};
  Notes ignored;
  Network network = canonical_form(model, target, file.program.most_steps(), ignored);
  choose_forms(network, target, ignored);
  cap_spikes(network, file.program);
  stages.push_back({"lowering", network});
  round_decays(network, file.tunings);
  stages.push_back({"decay", network});
  round_thresholds(network, file.program);
  stages.push_back({"threshold", network});
  stages.push_back({"weights", in_float_arithmetic(file.program), true});
  return stages;
}

}  // namespace lifc
