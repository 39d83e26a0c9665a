// Takes each kernel to the sizes and values that the random programs are too small or mild for.

#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "runtime/base/random.h"
#include "tests/unit/engine/exactness.h"

namespace lifc {
namespace {

using ::testing::Contains;

/// Returns neurons that hold only their latest drive.
Population passive(std::size_t size) {
  const std::vector<std::int32_t> zeros(size);
  return {.name = "p",
          .size = size,
          .voltage = {.keep = zeros, .initial = zeros},
          .voltage_bias = zeros};
}

/// Returns a program of one population that reads the input through `weights`.
Program one_layer(Population population, Weights<std::int16_t> weights, std::int32_t min,
                  std::int32_t max) {
  Program program{.steps = 2,
                  .inputs = {{.shape = {source_count(weights)}, .min = min, .max = max}}};
  program.taps.push_back(whole_tap("out", 0, population.size, false));
  program.outputs = {Output{}};
  program.populations.push_back(std::move(population));
  program.projections.push_back({.name = "w", .weights = std::move(weights)});
  return program;
}

Samples<std::int32_t> random_input(const Program& program, std::size_t count, bool constant) {
  Random random(count);
  auto input =
      Samples<std::int32_t>::zeros(count, program.most_steps(), program.input_size(), constant);
  for (std::int32_t& value : input.values) {
    if (random.chance(0.6)) value = random.integer(program.inputs[0].min, program.inputs[0].max);
  }
  return input;
}

std::vector<std::int16_t> random_weights(std::size_t count) {
  Random random(count);
  std::vector<std::int16_t> weights(count);
  for (std::int16_t& weight : weights) weight = random.integer(-256, 254);
  return weights;
}

/// Returns neurons whose thresholds differ, and whose drives the one input sweeps.
Program swept_neurons(Reset reset, std::int32_t keep, std::size_t steps, std::int32_t limit) {
  constexpr std::size_t size = 41;
  Population population = passive(size);
  population.voltage.keep.assign(size, keep);
  population.voltage.bounds = {.min = -limit / 5, .max = limit};
  Firing firing{.reset = reset, .reset_value = std::vector<std::int32_t>(size)};
  DenseWeights<std::int16_t> weights{size, 1};
  for (std::int16_t i = 0; i < std::int16_t{size}; ++i) {
    firing.threshold.push_back(300'000 + 9001 * i);
    weights.values.push_back(static_cast<std::int16_t>(127 - i));
  }
  population.firing = firing;
  Program program = one_layer(population, weights, -2000, 12'000);
  program.steps = steps;
  program.inputs[0].constant = true;
  return program;
}

TEST(Engine, LooksUpSpikeTrainsOverEveryDrive) {
  auto input = Samples<std::int32_t>::zeros(2001, 0, 1, true);
  for (std::size_t i = 0; i < input.count; ++i)
    input.values[i] = 7 * static_cast<std::int32_t>(i) - 2000;
  const std::vector<std::tuple<Reset, std::int32_t, std::size_t, std::int32_t>> cases{
      {Reset::subtract, 4096, 16, 1 << 30},
      {Reset::subtract, 4096, 13, 12'000'000},  // Both ends of the sweep saturate.
      {Reset::subtract_delayed, 3686, 25, 1 << 30},
      {Reset::zero, 2048, 32, 1 << 30},
      {Reset::none, 3686, 9, 1 << 30}};
  for (const auto& [reset, keep, steps, limit] : cases) {
    SCOPED_TRACE(fmt::format("{} for {} steps", name_of(reset), steps));
    const Program program = swept_neurons(reset, keep, steps, limit);
    input.steps = steps;
    const Trace expected = run_reference(program, input, messages(program));
    EXPECT_EQ(expected[0].overflows > 0, limit < 1 << 30);
    for (const std::string& target : simd_targets()) {
      const Engine engine(program, {target});
      EXPECT_EQ(difference(expected, engine.run(input, messages(program))), "") << target;
      if (forced_on(target, "neuron-trains").empty()) continue;
      EXPECT_THAT(engine.kernels_run(), Contains("neuron-trains")) << target;
    }
  }
}

TEST(Engine, LooksUpNoTrainsThatTheDriveDoesNotOrder) {
  const Program program = swept_neurons(Reset::subtract_no_delay, 4096, 16, 1 << 30);
  const Engine engine(program, {.forced_kernel = forced_on("", "neuron-trains")});
  EXPECT_THAT(engine.kernels(), ::testing::Not(Contains("neuron-trains")));
}

TEST(Engine, WidensSpikeSumsBeforeSixteenBitsOverflow) {
  constexpr std::size_t targets = 170;
  constexpr std::size_t sources = 600;
  const bool vectors = !forced_on("", "dense-pairs").empty();
  const std::string rows = vectors ? "dense-events" : "dense-graded";
  const std::string bytes = vectors ? "dense-spike-bytes" : "dense-graded";
  const std::vector<std::pair<std::int16_t, std::string>> cases{
      {-32768, bytes}, {-256, bytes}, {127, bytes}, {254, bytes}, {-129, rows},
      {129, rows},     {-1023, rows}, {1023, rows}, {1025, rows}, {32767, rows}};
  for (const auto& [weight, kernel] : cases) {
    const DenseWeights<std::int16_t> dense{targets, sources,
                                           std::vector<std::int16_t>(targets * sources, weight)};
    const Program program = one_layer(passive(targets), dense, 0, 1);
    ASSERT_THAT(Engine(program).kernels(), Contains(kernel)) << weight;
    auto input = Samples<std::int32_t>::zeros(1, program.most_steps(), sources);
    std::ranges::fill(input.values, 1);
    EXPECT_EQ(expect_exact(program, input)[0].voltages.values.back(), weight * 600);
    expect_exact(program, input, "dense-spike-table");
    expect_exact(program, input, "sparse-spikes");
  }
}

TEST(Engine, WidensConvolutionSumsBeforeSixteenBitsOverflow) {
  const ConvAxis axis{.input = 5, .output = 5, .kernel = 5, .padding = 2};
  // The wider source makes the table too large for fields of eight bits.
  for (const std::size_t channels : {16, 40}) {
    const ConvGeometry spread{1, channels, 1, {5, 5}, {5, 5}};
    const ConvGeometry gather{channels, 8, 1, axis, axis};
    Population relay = passive(spread.targets());
    relay.voltage.bounds = {.min = 0, .max = 1};
    Program program = one_layer(
        relay, ConvWeights<std::int16_t>{spread, std::vector<std::int16_t>(channels, 1)}, 0, 1);
    program.populations.push_back(passive(gather.targets()));
    const std::vector<std::int16_t> weights(8 * gather.kernel_size(), -127);
    program.projections.push_back({.name = "c",
                                   .source = 0,
                                   .target = 1,
                                   .weights = ConvWeights<std::int16_t>{gather, weights}});

    auto input = Samples<std::int32_t>::zeros(1, program.most_steps(), 25);
    std::ranges::fill(input.values, 1);
    for (const char* kernel : {"convolution-table", "convolution-events"}) {
      EXPECT_EQ(std::ranges::min(expect_exact(program, input, kernel)[1].voltages.values),
                -127 * 25 * static_cast<int>(channels));
      expect_exact(program, random_input(program, 2, false), kernel);
    }
  }
}

TEST(Engine, ChoosesAConvolutionKernelByEachStepsActivity) {
  if (simd_targets().size() == 1) GTEST_SKIP() << "this CPU has no vectors";
  const ConvAxis axis{.input = 12, .output = 12, .kernel = 3, .padding = 1};
  const ConvGeometry gather{32, 32, 1, axis, axis};
  Population relay = passive(gather.sources());
  relay.voltage.bounds = {.min = 0, .max = 1};
  Program program = one_layer(relay, diagonal(std::vector<std::int16_t>(relay.size, 1)), 0, 1);
  program.populations.push_back(passive(gather.targets()));
  program.projections.push_back(
      {.source = 0,
       .target = 1,
       .weights = ConvWeights<std::int16_t>{gather, random_weights(32 * gather.kernel_size())}});
  for (const auto& [gap, kernel] :
       {std::pair{1, "convolution-table"}, {97, "convolution-events"}}) {
    auto input = Samples<std::int32_t>::zeros(1, 2, relay.size);
    for (std::size_t k = 0; k < input.values.size(); k += gap) input.values[k] = 1;
    const Engine engine(program);
    EXPECT_EQ(difference(expect_exact(program, input), engine.run(input, everything(program))), "");
    EXPECT_THAT(engine.kernels_run(), ::testing::Contains(kernel));
    EXPECT_THAT(engine.kernels_run(),
                ::testing::Contains(::testing::StartsWith("convolution")).Times(1));
  }
}

TEST(Engine, SharesLookUpsAlongRowsOfAnyLength) {
  for (std::size_t variant = 0; variant < 24; ++variant) {
    const std::size_t channels = std::array{8, 16, 24}[variant % 3];
    const std::size_t kernel = variant % 2 == 0 ? 3 : 5;
    const std::size_t padding = variant / 6 % 3;
    const std::size_t columns = 9 + variant;
    const ConvGeometry spread{1, channels, 1, {3, 3}, {columns, columns}};
    const ConvGeometry gather{channels,
                              variant < 12 ? 16U : 24U,
                              1,
                              {3, 2, 2},
                              {columns, columns + 2 * padding + 1 - kernel, kernel, 1, 1, padding}};
    Population relay = passive(spread.targets());
    relay.voltage.bounds = {.min = 0, .max = 1};
    Program program =
        one_layer(relay, ConvWeights<std::int16_t>{spread, random_weights(channels)}, -9, 9);
    program.populations.push_back(passive(gather.targets()));
    program.projections.push_back(
        {.name = "c",
         .source = 0,
         .target = 1,
         .weights = ConvWeights<std::int16_t>{
             gather, random_weights(gather.out_channels * gather.kernel_size())}});
    expect_exact(program, random_input(program, 1, false), "convolution-table");
  }
}

// Decay lets a burst leave its voltage unchecked, but only if the steady state is within bounds.
TEST(Engine, CountsTheOverflowsOfALeakyVoltageThatSettlesAtItsBound) {
  for (std::int32_t drive = -130; drive <= 130; ++drive) {
    Population population = passive(1);
    population.biases.push_back({0, {drive}});
    population.voltage = {.keep = {3584}, .bounds = {.min = -900, .max = 900}, .initial = {0}};
    population.firing = Firing{.threshold = {5}, .reset = Reset::none, .reset_value = {0}};
    Program program = one_layer(population, diagonal<std::int16_t>({0}), 0, 1);
    program.steps = 60;
    const Trace trace = expect_exact(program, random_input(program, 1, true));
    EXPECT_EQ(trace[0].overflows > 0, std::abs(drive) > 113) << drive;
  }
}

TEST(Engine, CorrectsByteProductsThatWouldSaturate) {
  constexpr std::size_t sources = 333;
  for (const std::int16_t weight : {-128, -65, -64, 64, 65, 127}) {
    DenseWeights<std::int16_t> dense{70, sources, std::vector<std::int16_t>(70 * sources, weight)};
    dense.values[0] = 1;  // Leaves no shared power of two.
    const Program program = one_layer(passive(70), dense, 0, 255);
    auto input = random_input(program, 3, true);
    std::fill_n(input.values.begin(), sources, 255);
    EXPECT_EQ(expect_exact(program, input, "dense-bytes")[0].voltages.values[1],
              weight * 255 * 333);
  }
}

TEST(Engine, HoistsWideInputInSeveralBatchesAndPasses) {
  constexpr std::size_t targets = 90;
  constexpr std::size_t sources = 1401;
  const DenseWeights<std::int16_t> dense{targets, sources, random_weights(targets * sources)};
  Program program = one_layer(passive(targets), dense, -32768, 32767);
  program.projections[0].shift = -3;
  expect_exact(program, random_input(program, 35, true));
  expect_exact(program, random_input(program, 2, false));
}

TEST(Engine, MultipliesPackedBytesAloneAndInBatches) {
  constexpr std::size_t targets = 150;
  constexpr std::size_t sources = 701;
  DenseWeights<std::int16_t> dense{targets, sources, random_weights(targets * sources)};
  for (std::int16_t& weight : dense.values) weight &= ~1;
  const Program program = one_layer(passive(targets), dense, -32768, 32767);
  expect_exact(program, random_input(program, 18, true), "dense-packed-pairs");
}

TEST(Engine, FollowsSparseWeightsTooLargeForTheCache) {
  constexpr std::uint32_t size = 3000;
  constexpr std::uint32_t fan_in = 30;
  SparseWeights<std::int16_t> sparse{size, size, {0}, {}, random_weights(size * fan_in)};
  for (std::uint32_t target = 0; target < size; ++target) {
    for (std::uint32_t k = 0; k < fan_in; ++k) sparse.columns.push_back(k * 100 + target % 97);
    sparse.row_starts.push_back((target + 1) * fan_in);
  }
  const Program program = one_layer(passive(size), sparse, 0, 9);
  ASSERT_THAT(Engine(program).kernels(), Contains("sparse"));
  expect_exact(program, random_input(program, 1, false));

  for (std::int16_t& weight : sparse.values) weight &= ~1;
  const Program spiking = one_layer(passive(size), sparse, 0, 1);
  expect_exact(spiking, random_input(spiking, 1, false), "sparse-spikes");
}

TEST(Engine, DoesNotExpandALargeDepthwiseConvolution) {
  const ConvAxis axis{.input = 50, .output = 50, .kernel = 31, .padding = 15};
  const ConvGeometry geometry{2, 2, 2, axis, axis};
  const ConvWeights<std::int16_t> conv{geometry, random_weights(2 * geometry.kernel_size())};
  Program program = one_layer(passive(geometry.targets()), conv, 0, 3);
  program.steps = 1;
  ASSERT_THAT(Engine(program).kernels(), Contains("convolution"));
  expect_exact(program, random_input(program, 1, true));
}

// A doubtful neuron takes its whole vector to the wide path, which would hide a neighbour that the
// windows wrongly let through. So each neuron here is alone.
TEST(Engine, IsExactAtTheEdgesOfItsWindows) {
  constexpr std::int64_t half = 1 << 30;
  constexpr std::array keeps{0, 65535, 65536};
  Random random(1);
  const auto edge = [&](std::int64_t min) {
    const std::int64_t value = random.integer(-4, 4) * (half / 2) + random.integer(-2, 2);
    return static_cast<std::int32_t>(std::clamp(value, min, 2 * half - 1));
  };
  const auto stage = [&] {
    return Stage{.keep = {keeps[random.bits() % keeps.size()]},
                 .decay_bits = 16,
                 .rounding = random.chance(0.5) ? Rounding::nearest : Rounding::toward_zero,
                 .initial = {edge(-2 * half)}};
  };
  Program program = one_layer(passive(1), diagonal<std::int16_t>({0}), 0, 1);
  for (int i = 0; i < 9000; ++i) {
    Population population = passive(1);
    population.biases.push_back({0, {edge(-2 * half) / 2}});
    population.voltage = stage();
    if (random.chance(0.5)) population.current = stage();
    if (random.chance(0.5)) population.voltage_bias = {edge(-2 * half)};
    const bool counts = random.chance(0.3);
    population.firing = Firing{{edge(counts ? 1 : -2 * half)},
                               random.chance(0.5) ? Comparison::gt : Comparison::ge,
                               static_cast<Reset>(random.integer(0, 4)),
                               {edge(-2 * half)},
                               counts ? Message::count : Message::spike};
    program.populations.push_back(std::move(population));
  }
  EXPECT_GT(total_overflows(expect_exact(program, random_input(program, 1, true))), 1000);
}

TEST(Engine, StaysSilentWhenAnOwedThresholdWouldWrapThePotential) {
  Population population = passive(1);
  population.voltage.initial = {1'400'000'000};
  population.biases.push_back({0, {-1'000'000'000}});
  population.firing =
      Firing{.threshold = {1'300'000'000}, .reset = Reset::subtract_no_delay, .reset_value = {0}};
  const Program program = one_layer(population, diagonal<std::int16_t>({0}), 0, 1);
  EXPECT_EQ(expect_exact(program, random_input(program, 1, true))[0].messages.values[0], 0);
}

}  // namespace
}  // namespace lifc
