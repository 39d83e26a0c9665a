#include <algorithm>
#include <cmath>

#include "compiler/tuning/tuning.h"
#include "models/simulate/simulate.h"
#include "runtime/engine/engine.h"

namespace lifc {
namespace {

constexpr std::int32_t largest_value = 1 << 30;

using Integers = std::vector<std::int32_t>;

std::int32_t nearest(double value) {
  return static_cast<std::int32_t>(
      std::clamp<double>(std::rint(value), -largest_value, largest_value));
}

/// Returns each neuron's integer drive per unit of the canonical network's.
std::vector<double> scales_of(const Network& network, std::size_t p, const Program& program) {
  std::vector<double> scales(network.populations[p].size);
  for (const Tap& tap : network.taps) {
    if (tap.parts.front().population != p) continue;
    for (const TapPart& part : find_tap(program.taps, tap.name).parts) {
      const double state_unit = std::exp2(program.populations[part.population].drive_shift);
      for (std::size_t k = 0; k < part.positions.size(); ++k) {
        if (part.gain[k] == 0) continue;  // A copy.
        scales[part.positions[k]] =
            tap.parts.front().gain[part.positions[k]] / part.gain[k] / state_unit;
      }
    }
  }
  return scales;
}

/// The population alone, with the input as its drive and without the model's biases.
Samples<float> float_trains(FloatPopulation population, const Samples<float>& drives) {
  population.biases.clear();
  const Network alone{.inputs = {{{population.size}}},
                      .populations = {population},
                      .projections = {{.weights = diagonal(std::vector(population.size, 1.0F))}}};
  return std::move(FloatSimulator(alone).run(drives, {{.messages = true}})[0].messages);
}

Samples<std::int32_t> integer_trains(FloatPopulation model, const Tuning& tuning,
                                     const std::vector<double>& scales,
                                     const NumberFormats& formats, const Samples<float>& drives) {
  apply_tuning(model, tuning);
  const std::size_t size = model.size;
  const auto state = [&](const std::vector<float>& values) {
    Integers result(size);
    for (std::size_t i = 0; i < size; ++i)
      result[i] = nearest(std::ldexp(std::rint(values[i] * scales[i]), formats.drive_shift));
    return result;
  };
  const auto stage = [&](const StageFormat& format, const std::vector<float>& decays,
                         Integers initial) {
    Stage result{{}, format.decay_bits, format.rounding, {}, std::move(initial)};
    for (const float decay : decays)
      result.keep.push_back(nearest(std::ldexp(decay, format.decay_bits)));
    return result;
  };
  Population population{
      .size = size,
      .biases = {{0, Integers(size)}},
      .drive_shift = formats.drive_shift,
      .voltage = stage(formats.voltage, model.voltage.keep, state(model.voltage.initial)),
      .voltage_bias = state(model.voltage_bias),
      .firing =
          Firing{state(model.firing->threshold), model.firing->comparison, model.firing->reset,
                 state(model.firing->reset_value), model.firing->message}};
  if (model.current)
    population.current = stage(formats.current, model.current->keep, Integers(size));
  for (std::size_t i = 0; i < size; ++i) {
    population.biases[0].values[i] = nearest(tuning.bias[i] * scales[i]);
    std::int32_t& threshold = population.firing->threshold[i];
    if (model.firing->message == Message::count) threshold = std::max(threshold, 1);
  }
  const Program alone{.steps = drives.steps,
                      .inputs = {{.shape = {size}, .min = -largest_value, .max = largest_value}},
                      .populations = {population},
                      .projections = {{.weights = diagonal(std::vector<std::int16_t>(size, 1))}}};
  auto input = Samples<std::int32_t>::zeros(drives.count, drives.steps, size, true);
  for (std::size_t k = 0; k < input.values.size(); ++k)
    input.values[k] = nearest(drives.values[k] * scales[k % size]);
  return std::move(Engine(alone).run(input, {{.messages = true}})[0].messages);
}

double share_that_differs(const Samples<float>& wanted, const Samples<std::int32_t>& trains) {
  std::vector<std::uint8_t> differs(wanted.count * wanted.width);
  for (std::size_t sample = 0; sample < wanted.count; ++sample) {
    for (std::size_t step = 0; step < wanted.steps; ++step) {
      const auto a = wanted.at(sample, step);
      const auto b = trains.at(sample, step);
      for (std::size_t i = 0; i < a.size(); ++i)
        differs[sample * a.size() + i] |= a[i] != static_cast<float>(b[i]) ? 1 : 0;
    }
  }
  return static_cast<double>(std::ranges::count(differs, 1)) / static_cast<double>(differs.size());
}

}  // namespace

std::optional<DifferingShares> measure_shares(const Network& network, const TuningChoice& choice,
                                              const Program& program, const Target& target,
                                              const MeanDrives& drives) {
  const FloatPopulation& population = network.populations[choice.population];
  const std::vector<double> scales = scales_of(network, choice.population, program);
  if (drives.empty() || !population.firing || !uses_only(population, feature::float_lif) ||
      scales[0] == 0)
    return std::nullopt;
  const Samples<float>& held = drives[choice.population];
  const Samples<float> wanted = float_trains(population, held);
  const auto share = [&](const Tuning& tuning) {
    return share_that_differs(wanted,
                              integer_trains(population, tuning, scales, target.formats, held));
  };
  return DifferingShares{share(choice.rounded), share(choice.tuned)};
}

}  // namespace lifc
