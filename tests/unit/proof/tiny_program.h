#pragma once

#include <cstdint>

#include "runtime/base/random.h"
#include "runtime/program/program.h"

namespace lifc::testing {

/// Returns a feed-forward program of two inputs and three-neuron layers. Its numbers are so small
/// that rounding, ties and overflow all decide spikes.
inline Program tiny_program(std::uint64_t seed, std::size_t steps, std::int32_t top_level) {
  constexpr std::size_t size = 3;
  Random random(seed);
  const auto pick = [&](int low, int high) { return static_cast<int>(random.integer(low, high)); };
  const auto values = [&](int low, int high) {
    return std::vector{pick(low, high), pick(low, high), pick(low, high)};
  };
  const auto weights = [&](std::size_t count, int low, int high) {
    std::vector<std::int16_t> result(count);
    for (std::int16_t& weight : result) weight = static_cast<std::int16_t>(pick(low, high));
    return result;
  };
  const auto bounds = [&] {
    const int limit = random.chance(0.2) ? pick(20, 150) : 1 << 20;
    return Bounds{-limit, limit, static_cast<Overflow>(pick(0, 2)), 32};
  };
  const auto stage = [&] {
    return Stage{values(0, 8), 3, static_cast<Rounding>(pick(0, 1)), bounds(), values(-9, 25)};
  };
  Program program{.steps = steps, .inputs = {{.shape = {2}, .max = top_level}}};
  for (std::size_t p = 0, layers = pick(1, 3); p < layers; ++p) {
    Population population{.name = "layer",
                          .size = size,
                          .biases = {{0, values(-3, 6)}},
                          .drive_bounds = bounds(),
                          .drive_shift = pick(0, 1),
                          .voltage = stage(),
                          .voltage_bias = values(-2, 2)};
    if (random.chance(0.2)) population.biases.push_back({2, values(-5, 5)});
    if (random.chance(0.4)) population.current = stage();
    if (random.chance(0.2)) population.clearing = {.period_steps = random.chance(0.5) ? steps : 3};
    if (random.chance(0.8)) {
      population.firing = {values(6, 24), static_cast<Comparison>(pick(0, 1)),
                           static_cast<Reset>(pick(0, 4)), values(-4, 4),
                           random.chance(0.2) ? Message::count : Message::spike};
    } else if (random.chance(0.5)) {
      population.voltage.keep = values(0, 0);
    }
    if (random.chance(population.firing && population.firing->reset == Reset::zero ? 0.6 : 0.1)) {
      program.projections.push_back(
          {"feedback", p, p, 1, pick(-1, 0), 16, diagonal(weights(size, -20, 3))});
    }
    program.populations.push_back(population);
    const std::size_t sources = p == 0 ? 2 : size;
    const bool spikes = p > 0 && program.populations[p - 1].firing;
    program.projections.push_back(
        {"forward", p == 0 ? from_input() : p - 1, p, random.chance(0.2) ? 1U : 0U,
         spikes ? pick(-1, 0) : pick(-3, -2), 16,
         DenseWeights<std::int16_t>{size, sources, weights(size * sources, -8, 14)}});
  }
  const bool spiking = program.populations.back().firing.has_value();
  program.taps = {whole_tap("out", program.populations.size() - 1, size, spiking)};
  program.outputs = {Output{}};
  program.taps[0].parts[0].gain[1] = random.real(-1, 1);
  program.taps[0].parts[0].spike_gain[2] = random.real(-3, 3);
  program.outputs[0].decoder = static_cast<Decoder>(spiking ? pick(0, 4) : pick(3, 4));
  return program;
}

}  // namespace lifc::testing
