#include "compiler/passes/replay.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "compiler/passes/weighted_sums.h"
#include "models/simulate/simulate.h"
#include "tests/support/random_network.h"
#include "tests/support/random_program.h"

namespace lifc {
namespace {

TEST(Replay, GivesWhatAWholeSimulationDoesAsTheNetworkChanges) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    testing::RandomNetwork random = testing::random_network(seed);
    Network& network = random.network;
    const Samples<float>& samples = random.input;
    const std::size_t count = network.populations.size();
    Replay replay(samples, 1 + seed % 2);
    std::vector<bool> is_final(count);
    for (std::size_t p = 0; p < count; is_final[p++] = true) {
      replay.settle(network, is_final);
      for (float& bias : network.populations[p].voltage_bias) bias += 0.125F;
      const FloatTrace whole =
          FloatSimulator(network).run(samples, Recording(count, {.messages = true}));
      for (const std::size_t wanted : {p, p / 2}) {
        auto found =
            Samples<float>::zeros(samples.count, samples.steps, network.populations[wanted].size);
        replay.run(network, {wanted}, samples.count, [&] {
          return [&](std::size_t sample, std::size_t, std::size_t step,
                     std::span<const float> messages) {
            std::ranges::copy(messages, found.at(sample, step).begin());
          };
        });
        ASSERT_EQ(found.values, whole[wanted].messages.values)
            << "seed " << seed << ", population " << wanted;
      }
    }
  }
}

TEST(WeightedSums, EqualTheSumsOverEverySynapse) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    for (const Projection& projection : testing::random_layered_case(seed).program.projections) {
      std::vector<double> values(source_count(projection.weights), 2);
      for (std::size_t j = 0; seed % 2 == 0 && j < values.size(); ++j)
        values[j] = static_cast<double>(j % 5);
      std::vector<double> expected(target_count(projection.weights));
      for (std::size_t i = 0; i < expected.size(); ++i)
        for_each_synapse(projection.weights, i,
                         [&](std::size_t j, double weight) { expected[i] += weight * values[j]; });
      ASSERT_EQ(weighted_sums(projection.weights, values, std::identity()), expected)
          << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace lifc
