#include "runtime/engine/engine.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <map>
#include <thread>

#include "runtime/base/interrupt.h"
#include "runtime/base/random.h"
#include "runtime/program/validate.h"
#include "runtime/reference/reference.h"
#include "tests/support/errors.h"
#include "tests/support/random_program.h"

namespace lifc {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;
using testing::random_case;

constexpr std::uint64_t random_programs = 2000;
constexpr std::uint64_t layered_programs = 400;

/// Returns "" for equal traces.
std::string difference(const Trace& expected, const Trace& actual) {
  if (const auto first = compare(expected, actual).first) {
    return fmt::format("sample {}, step {}, population {}, neuron {}: {} is {}, not {}",
                       first->sample, first->step, first->population, first->neuron,
                       first->variable, first->actual, first->expected);
  }
  if (expected == actual) return "";
  return fmt::format("{} overflows, not {}", total_overflows(actual), total_overflows(expected));
}

Recording everything(const Program& program) {
  return record_everything(program.populations.size());
}

/// Without a record of their state, neurons take several steps at a time.
Recording messages(const Program& program) {
  return Recording(program.populations.size(), {.messages = true});
}

Trace only_messages(Trace trace) {
  for (auto& population : trace) population.currents = population.voltages = {};
  return trace;
}

/// Returns the kernel's name if the target has it, and otherwise none.
std::string forced_on(const std::string& target, const std::string& kernel) {
  return std::ranges::count(engine_kernels(target), kernel) > 0 ? kernel : "";
}

/// Checks every SIMD target against the reference, and returns the reference's trace.
Trace expect_exact(const Program& program, const Samples<std::int32_t>& input,
                   const std::string& kernel = "") {
  validate(program);
  Trace expected = run_reference(program, input, everything(program));
  for (const std::string& target : simd_targets()) {
    const Engine engine(program, {target, forced_on(target, kernel)});
    EXPECT_EQ(difference(expected, engine.run(input, everything(program))), "") << target;
    EXPECT_EQ(difference(only_messages(expected), engine.run(input, messages(program))), "")
        << target;
  }
  return expected;
}

TEST(Engine, EqualsTheReferenceWithEachKernelForcedOn) {
  std::map<std::pair<std::string, std::string>, int> runs;
  for (std::uint64_t seed = 0; seed < layered_programs; ++seed) {
    const auto [program, input] = testing::random_layered_case(seed);
    validate(program);
    const Trace expected = run_reference(program, input, everything(program));
    const Trace expected_messages = only_messages(expected);
    for (const std::string& target : simd_targets()) {
      for (const std::string& kernel : engine_kernels(target)) {
        int& count = runs[{target, kernel}];
        const Engine engine(program, {target, kernel});
        if (std::ranges::count(engine.kernels(), kernel) == 0) continue;
        SCOPED_TRACE(fmt::format("seed {}, {} on {}", seed, kernel, target));
        ASSERT_EQ(difference(expected_messages, engine.run(input, messages(program))), "");
        count += static_cast<int>(std::ranges::count(engine.kernels_run(), kernel));
        ASSERT_EQ(difference(expected, engine.run(input, everything(program))), "");
      }
    }
  }
  for (const auto& [choice, count] : runs) {
    EXPECT_GE(count, 15) << choice.second << " on " << choice.first;
  }
}

TEST(Engine, EqualsTheReferenceOnRandomPrograms) {
  for (std::uint64_t seed = 0; seed < random_programs && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    const auto [program, input] = random_case(seed);
    expect_exact(program, input);
  }
}

TEST(Engine, IgnoresThreadsAndRecordsOnlyWhatIsAsked) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const auto [program, input] = random_case(random_programs + seed);
    Random random(seed);
    Recording recording(program.populations.size());
    for (Watch& watch : recording) {
      watch = {random.chance(0.5), random.chance(0.5), random.chance(0.5)};
    }
    const Trace expected = run_reference(program, input, recording);
    const Engine engine(program);
    for (const std::size_t threads : {0, 1, 2, 5}) {
      ASSERT_EQ(difference(expected, engine.run(input, recording, threads)), "")
          << "seed " << seed << ", " << threads << " threads";
    }
  }
}

/// Returns whether population p overflows the selected bounds: lifting them lowers its count.
bool overflows_at(Program program, const Samples<std::int32_t>& input, const Trace& trace,
                  std::size_t p, Bounds& (*select)(Population&)) {
  Bounds& bounds = select(program.populations[p]);
  bounds = {.overflow = bounds.overflow, .register_bits = bounds.register_bits};
  return run_reference(program, input, Recording(trace.size()))[p].overflows < trace[p].overflows;
}

/// Counts the features that a random case really exercises.
void tally(const testing::RandomCase& item, std::map<std::string, int>& counts) {
  const Program& program = item.program;
  const Samples<std::int32_t>& input = item.input;
  const Trace trace = run_reference(program, input, everything(program));
  ++counts[input.constant ? "constant input" : "changing input"];
  for (std::size_t p = 0; p < trace.size(); ++p) {
    const Population& population = program.populations[p];
    const auto [least, most] = std::ranges::minmax(trace[p].messages.values);
    if (population.firing && least == 0 && most > 0) {
      ++counts[fmt::format("spikes with reset {}", name_of(population.firing->reset))];
      if (most > 1) ++counts["counted spikes"];
    }
    if (!population.firing && least < most) ++counts["graded messages"];
    if (trace[p].overflows == 0) {
      ++counts["no overflow"];
      continue;
    }
    const auto note = [&](const char* name, Bounds& (*select)(Population&)) {
      if (!overflows_at(program, input, trace, p, select)) return;
      Population copy = population;
      constexpr std::array kinds{"saturates", "wraps", "is kept"};
      ++counts[fmt::format("{} {}", name, kinds[static_cast<std::size_t>(select(copy).overflow)])];
    };
    note("drive", [](Population& q) -> Bounds& { return q.drive_bounds; });
    note("voltage", [](Population& q) -> Bounds& { return q.voltage.bounds; });
    if (population.current) {
      // NOLINTNEXTLINE(bugprone-unchecked-optional-access)
      note("current", [](Population& q) -> Bounds& { return q.current->bounds; });
    }
  }
}

TEST(RandomPrograms, MeetEveryResetAndKindOfOverflow) {
  std::map<std::string, int> counts;
  for (std::uint64_t seed = 0; seed < random_programs; ++seed) tally(random_case(seed), counts);
  std::vector<std::string> features{"constant input", "changing input", "counted spikes",
                                    "no overflow", "graded messages"};
  for (const char* reset : {"subtract", "subtract-delayed", "subtract-no-delay", "zero", "none"}) {
    features.push_back(fmt::format("spikes with reset {}", reset));
  }
  for (const char* value : {"drive", "current", "voltage"}) {
    for (const char* kind : {"saturates", "wraps", "is kept"}) {
      features.push_back(fmt::format("{} {}", value, kind));
    }
  }
  for (const std::string& feature : features) EXPECT_GE(counts[feature], 30) << feature;
}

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
  Program program{.steps = 2, .input = {.shape = {source_count(weights)}, .min = min, .max = max}};
  program.taps.push_back(whole_tap("out", 0, population.size, false));
  program.populations.push_back(std::move(population));
  program.projections.push_back({.name = "w", .weights = std::move(weights)});
  return program;
}

Samples<std::int32_t> random_input(const Program& program, std::size_t count, bool constant) {
  Random random(count);
  auto input = Samples<std::int32_t>::zeros(count, program.steps, program.input.size(), constant);
  for (std::int32_t& value : input.values) {
    if (random.chance(0.6)) value = random.integer(program.input.min, program.input.max);
  }
  return input;
}

std::vector<std::int16_t> random_weights(std::size_t count) {
  Random random(count);
  std::vector<std::int16_t> weights(count);
  for (std::int16_t& weight : weights) weight = random.integer(-256, 254);
  return weights;
}

TEST(Engine, WidensSpikeSumsBeforeSixteenBitsOverflow) {
  constexpr std::size_t targets = 170;
  constexpr std::size_t sources = 600;
  const std::string general = simd_targets().size() > 1 ? "dense-pairs" : "dense-graded";
  const std::string bytes = simd_targets().size() > 1 ? "dense-spike-bytes" : "dense-spikes";
  const std::vector<std::pair<std::int16_t, std::string>> cases{{-32768, bytes},
                                                                {-256, bytes},
                                                                {127, bytes},
                                                                {254, bytes},
                                                                {-129, "dense-spikes"},
                                                                {129, "dense-spikes"},
                                                                {-8191, "dense-spikes"},
                                                                {8191, "dense-spikes"},
                                                                {8193, general},
                                                                {32767, general}};
  for (const auto& [weight, kernel] : cases) {
    const DenseWeights<std::int16_t> dense{targets, sources,
                                           std::vector<std::int16_t>(targets * sources, weight)};
    const Program program = one_layer(passive(targets), dense, 0, 1);
    ASSERT_THAT(Engine(program).kernels(), Contains(kernel)) << weight;
    auto input = Samples<std::int32_t>::zeros(1, program.steps, sources);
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
    if (simd_targets().size() > 1) {
      ASSERT_THAT(Engine(program).kernels(), Contains("convolution-table"));
    }
    auto input = Samples<std::int32_t>::zeros(1, program.steps, 25);
    std::ranges::fill(input.values, 1);
    EXPECT_EQ(std::ranges::min(expect_exact(program, input)[1].voltages.values),
              -127 * 25 * static_cast<int>(channels));
    expect_exact(program, random_input(program, 2, false));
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

TEST(Engine, OutlivesItsProgramAndServesSeveralCallersAtOnce) {
  const auto [program, input] = random_case(4);
  Engine first{Program(program)};
  const Engine engine = std::move(first);
  std::vector<Trace> traces(3);
  const auto run = [&, &samples = input, recording = everything(program)](Trace& trace) {
    trace = engine.run(samples, recording, 2);
  };
  {
    std::vector<std::jthread> callers;
    callers.reserve(traces.size());
    for (Trace& trace : traces) callers.emplace_back(run, std::ref(trace));
  }
  EXPECT_THAT(traces, ::testing::Each(run_reference(program, input, everything(program))));
}

TEST(Engine, RunsNoSamples) {
  const auto [program, input] = random_case(0);
  EXPECT_EQ(expect_exact(program, input.slice(0, 0))[0].messages.count, 0);
}

TEST(Engine, StopsWhenInterrupted) {
  const auto [program, input] = random_case(0);
  const Engine engine(program);
  request_interrupt();
  EXPECT_THROW(engine.run(input, everything(program), 2), Interrupted);
  clear_interrupt();
}

TEST(Engine, RefusesAnUnknownTargetAndInputOfTheWrongShape) {
  const Program program = random_case(0).program;
  const std::string message = testing::error_of([&] { return Engine(program, {"MMX"}); });
  EXPECT_THAT(message, HasSubstr("'MMX' is not available"));
  EXPECT_THAT(message, HasSubstr(simd_targets().front()));

  EXPECT_THAT(testing::error_of([&] { return Engine(program, {.forced_kernel = "magic"}); }),
              HasSubstr("'magic' is not available"));

  const auto wide = Samples<std::int32_t>::zeros(1, program.steps, program.input.size() + 1);
  EXPECT_THAT(testing::error_of([&] { Engine(program).run(wide, everything(program)); }),
              HasSubstr("the program takes"));
}

}  // namespace
}  // namespace lifc
