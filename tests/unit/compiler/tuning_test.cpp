#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "compiler/quantize/error_feedback.h"
#include "compiler/tuning/compensation.h"
#include "models/network/symbolic.h"
#include "models/simulate/simulate.h"
#include "runtime/base/random.h"

namespace lifc {
namespace {

std::uint64_t simulated_train(const UnitNeuron& neuron, float drive, std::size_t steps) {
  Network network{.inputs = {{{1}}},
                  .populations = {junction("n", 1)},
                  .projections = {{.weights = diagonal(std::vector{1.0F})}}};
  FloatPopulation& population = network.populations[0];
  population.current = {{static_cast<float>(neuron.current_decay)}, {0}};
  population.voltage.keep = {static_cast<float>(neuron.voltage_decay)};
  population.voltage_bias = {static_cast<float>(neuron.leak)};
  population.voltage.initial = {static_cast<float>(neuron.initial_voltage)};
  population.firing = FloatFiring{
      {1}, Comparison::gt, neuron.reset.value(), {static_cast<float>(neuron.reset_value)}};
  const auto spikes = FloatSimulator(network)
                          .run({1, steps, 1, true, {drive}}, {{.messages = true}})[0]
                          .messages.values;
  std::uint64_t train = 0;
  for (std::size_t step = 0; step < steps; ++step)
    train |= std::uint64_t{spikes[step] != 0} << step;
  return train;
}

TEST(UnitTrains, GivesTheSimulatedTrainOnEveryInterval) {
  Random random(5);
  constexpr std::size_t steps = 10;
  for (int round = 0; round < 100; ++round) {
    const UnitNeuron neuron{round % 3 == 0 ? random.real(0, 0.8) : 0,
                            random.real(0.3, 1),
                            random.real(-0.1, 0.1),
                            random.real(-0.5, 1.5),
                            random.real(-0.3, 0.3),
                            static_cast<Reset>(round % 5)};
    const UnitTrains table = unit_trains(neuron, steps);
    ASSERT_GE(table.breakpoints.size(), 2U);
    if (neuron.reset != Reset::subtract_no_delay && neuron.current_decay == 0) {
      EXPECT_LE(table.breakpoints.size(), steps * (steps + 1) / 2);
    }
    for (std::size_t k = 1; k < table.breakpoints.size(); ++k) {
      const double low = table.breakpoints[k - 1];
      const double high = table.breakpoints[k];
      if (high - low < 1e-5) continue;
      ASSERT_EQ(table.trains[k],
                simulated_train(neuron, static_cast<float>((low + high) / 2), steps))
          << round;
    }
  }
}

TEST(UnitTrains, MergesBreakpointsThatCoincide) {
  // From rest, there is one interval more than the sum of Euler's totients up to T.
  EXPECT_EQ(unit_trains({.voltage_decay = 0.9}, 25).trains.size(), 201U);
}

TEST(UnitTrains, CompensationMakesUpForACoarseDecay) {
  const DriveDistribution even({});
  const UnitTrains wanted = unit_trains({.voltage_decay = 0.9}, 25);
  const UnitTrains table = unit_trains({.voltage_decay = 58.0 / 64}, 25);
  EXPECT_EQ(mismatch(wanted, wanted, {}, even), 0);
  EXPECT_LT(mismatch(wanted, table, best_compensation(wanted, table, even), even),
            mismatch(wanted, table, {}, even) / 3);
}

TEST(ErrorFeedback, BeatsRoundingOnCorrelatedInputsInEveryForm) {
  constexpr std::size_t size = 36;
  Random random(2);
  SourceTraces features{.rows = 200};
  for (std::size_t row = 0; row < features.rows; ++row) {
    const double common = random.real(-1, 1);
    for (std::size_t j = 0; j < size; ++j)
      features.exact.push_back(static_cast<float>(common + random.real(-0.1, 0.1)));
  }
  features.seen = features.exact;
  const auto draw = [&](std::size_t count) {
    std::vector<double> values(count);
    for (double& value : values) value = random.real(-7, 7);
    return values;
  };
  const Weights<double> dense = DenseWeights<double>{20, size, draw(20 * size)};
  const ConvAxis axis{3, 2, 2};
  for (const Weights<double>& exact :
       {dense, Weights<double>(to_sparse(dense)),
        Weights<double>(ConvWeights<double>{{4, 20, 2, axis, axis}, draw(160)})}) {
    const auto error_of = [&](Weights<double> rounded) {
      std::ranges::transform(stored_values(rounded), stored_values(exact),
                             stored_values(rounded).begin(), std::minus());
      double total = 0;
      for (std::size_t row = 0; row < features.rows; ++row) {
        for (std::size_t i = 0; i < target_count(exact); ++i) {
          double sum = 0;
          for_each_synapse(rounded, i, [&](std::size_t j, double w) {
            sum += w * features.exact[row * size + j];
          });
          total += sum * sum;
        }
      }
      return total;
    };
    Weights<double> nearest = exact;
    for (double& value : stored_values(nearest)) value = std::rint(value);
    std::vector<RoundingJob> jobs{{exact, -7, 7, &features, std::vector(size, 1.0)}};
    round_with_feedback(jobs, 2);
    for (const double value : stored_values(jobs[0].weights))
      ASSERT_EQ(value, std::clamp(std::rint(value), -7.0, 7.0));
    EXPECT_LT(error_of(jobs[0].weights), error_of(nearest) / 3);
  }
}

}  // namespace
}  // namespace lifc
