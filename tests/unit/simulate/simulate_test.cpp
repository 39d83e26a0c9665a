#include "models/simulate/simulate.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/base/random.h"
#include "tests/support/random_network.h"
#include "tests/unit/simulate/simd_targets.h"

namespace lifc {
namespace {

/// The equations of network.h and vocabulary.h, one neuron at a time. Returns the message.
float fire(const FloatFiring& firing, std::size_t i, float v, float& u) {
  const float threshold = firing.threshold[i];
  const auto spikes = [&](float x) {
    if (firing.comparison == Comparison::gt ? x <= threshold : x < threshold) return 0.0F;
    return firing.message == Message::count ? std::floor(x / threshold) : 1.0F;
  };
  const float owed = spikes(u);
  const float w = v - threshold * owed;
  switch (firing.reset) {
    case Reset::subtract:
      u = v - threshold * spikes(v);
      break;
    case Reset::subtract_delayed:
      u = w;
      return spikes(w);
    case Reset::subtract_no_delay:
      u = w - threshold * (spikes(w) - owed);
      return spikes(w);
    case Reset::zero:
      u = spikes(v) != 0 ? firing.reset_value[i] : v;
      break;
    case Reset::zero_delayed:
      u = owed != 0 ? firing.reset_value[i] : v;
      return spikes(u);
    case Reset::none:
      u = v;
      break;
  }
  return spikes(v);
}

float plain_drive(const Network& network, const Samples<float>& input, const FloatTrace& trace,
                  std::size_t sample, std::size_t step, std::size_t p, std::size_t i) {
  float drive = 0;
  for (const FloatProjection& projection : network.projections) {
    if (projection.target != p || step < projection.delay_steps) continue;
    const Samples<float>& source =
        is_input(projection.source) ? input : trace[projection.source].messages;
    const auto messages = source.at(sample, step - projection.delay_steps);
    float own_sum = 0;
    float& sum = std::holds_alternative<ConvWeights<float>>(projection.weights) ? own_sum : drive;
    for_each_synapse(projection.weights, i,
                     [&](std::size_t from, float weight) { sum += messages[from] * weight; });
    drive += own_sum;
  }
  for (const auto& bias : network.populations[p].biases) {
    if (step >= bias.first_step) drive += bias.values[i];
  }
  return drive * network.populations[p].gain[i];
}

FloatTrace run_plainly(const Network& network, const Samples<float>& input) {
  FloatTrace trace;
  for (const FloatPopulation& population : network.populations) {
    trace.push_back(blank_trace<float>({true, true, true}, input.count, input.steps,
                                       population.size, population.current.has_value()));
  }
  for (std::size_t sample = 0; sample < input.count; ++sample) {
    for (std::size_t step = 0; step < input.steps; ++step) {
      for (std::size_t p = 0; p < trace.size(); ++p) {
        const FloatPopulation& population = network.populations[p];
        PopulationTrace<float>& own = trace[p];
        for (std::size_t i = 0; i < population.size; ++i) {
          float current = plain_drive(network, input, trace, sample, step, p, i);
          if (population.current) {
            if (step > 0)
              current += population.current->keep[i] * own.currents.at(sample, step - 1)[i];
            own.currents.at(sample, step)[i] = current;
          }
          float u = step > 0 ? own.voltages.at(sample, step - 1)[i] : population.voltage.initial[i];
          const float v = population.voltage.keep[i] * u + current + population.voltage_bias[i];
          own.messages.at(sample, step)[i] =
              population.firing ? fire(*population.firing, i, v, u) : v;
          own.voltages.at(sample, step)[i] = population.firing ? u : v;
        }
      }
    }
  }
  return trace;
}

void expect_plain_results(const Network& network, const Samples<float>& input) {
  const FloatTrace expected = run_plainly(network, input);
  const FloatSimulator simulator(network);
  testing::for_each_simd_target([&](const char* target) {
    for (const std::size_t threads : {1, 3}) {
      EXPECT_TRUE(simulator.run(input, record_everything(expected.size()), threads) == expected)
          << target << ", " << threads << " threads";
    }
  });
}

std::vector<float> random_values(Random& random, std::size_t count, double density = 1) {
  std::vector<float> values(count);
  for (float& value : values) {
    value = random.chance(density) ? static_cast<float>(random.real(-1, 1)) : 0;
  }
  return values;
}

/// Checks a network of one projection, on constant and on changing input.
void expect_plain_sums(Random& random, const Weights<float>& weights, std::size_t samples) {
  const std::size_t sources = source_count(weights);
  const Network network{
      .inputs = {{{sources}}},
      .populations = {junction("sums", target_count(weights))},
      .projections = {{"weights", from_input(), 0, random.chance(0.3) ? 1U : 0U, weights}}};
  for (const bool constant : {true, false}) {
    auto input = Samples<float>::zeros(samples, 3, sources, constant);
    input.values = random_values(random, input.values.size(), 0.6);
    expect_plain_results(network, input);
  }
}

TEST(FloatSimulator, EqualsThePlainLoopOnRandomNetworks) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    auto [network, input] = testing::random_network(seed);
    expect_plain_results(network, input);
    // No target runs counts, so the random networks have none.
    for (FloatPopulation& population : network.populations) {
      if (!population.firing || std::ranges::min(population.firing->threshold) <= 0) continue;
      population.firing->message = Message::count;
    }
    expect_plain_results(network, input);
  }
}

TEST(FloatSimulator, SumsDenseWeightsOfEveryWidthAcrossBlocksOfSamples) {
  Random random(1);
  for (const std::size_t targets : {1, 8, 9, 24, 57, 64, 65, 120, 200}) {
    SCOPED_TRACE(targets);
    const auto sources = static_cast<std::size_t>(random.integer(1, 40));
    expect_plain_sums(
        random, DenseWeights<float>{targets, sources, random_values(random, targets * sources)},
        70);
  }
}

TEST(FloatSimulator, SumsConvolutionsOfEveryGeometry) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const auto pick = [&](int low, int high) {
      return static_cast<std::size_t>(random.integer(low, high));
    };
    const auto axis = [&] {
      return ConvAxis{pick(1, 9), pick(1, 6), pick(1, 4), pick(1, 2), pick(1, 2), pick(0, 2)};
    };
    const std::size_t groups = pick(1, 2);
    const ConvGeometry g{groups * pick(1, 3), groups * pick(1, 10), groups, axis(), axis()};
    expect_plain_sums(
        random, ConvWeights<float>{g, random_values(random, g.out_channels * g.kernel_size())}, 2);
  }
}

TEST(FloatSimulator, FiresAtTheThresholdOnlyIfAskedTo) {
  for (const Comparison comparison : {Comparison::gt, Comparison::ge}) {
    Network network{.inputs = {{{3}}},
                    .populations = {junction("cells", 3)},
                    .projections = {{"in", from_input(), 0, 0, diagonal<float>({1, 1, 1})}}};
    network.populations[0].firing = FloatFiring{{-1, 0, 1}, comparison, Reset::none, {0, 0, 0}};
    const Samples<float> input{1, 1, 3, true, {-1, 0, 1}};
    testing::for_each_simd_target([&](const char* target) {
      EXPECT_EQ(FloatSimulator(network).run(input, record_everything(1))[0].messages.values,
                std::vector<float>(3, comparison == Comparison::ge ? 1 : 0))
          << target;
    });
  }
}

}  // namespace
}  // namespace lifc
