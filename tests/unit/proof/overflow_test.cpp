#include <gmock/gmock.h>

#include "compiler/proof/safe_scales.h"
#include "compiler/proof/safety.h"
#include "compiler/targets/targets.h"
#include "models/network/network.h"
#include "runtime/program/ranges.h"
#include "runtime/reference/reference.h"
#include "tests/support/compile.h"
#include "tests/support/errors.h"
#include "tests/support/random_network.h"
#include "tests/support/random_program.h"
#include "tests/unit/proof/tiny_program.h"

namespace lifc {
namespace {

using ::testing::HasSubstr;

struct Tally {
  int populations = 0;
  int proven = 0;
  int overflowed = 0;

  void check(const Program& program, const Samples<std::int32_t>& input) {
    const std::vector<OverflowRisk> risks = overflow_risks(program);
    const Trace trace = run_reference(program, input, Recording(risks.size()));
    for (std::size_t p = 0; p < risks.size(); ++p) {
      EXPECT_TRUE(risks[p].may_overflow || trace[p].overflows == 0) << "population " << p;
      ++populations;
      proven += risks[p].may_overflow ? 0 : 1;
      overflowed += trace[p].overflows > 0 ? 1 : 0;
    }
  }
};

/// Returns samples at the ends of the input's range: all low, all high, and mixtures.
Samples<std::int32_t> extreme_input(const Program& program, std::uint64_t seed) {
  Random random(seed);
  auto input =
      Samples<std::int32_t>::zeros(4, program.most_steps(), program.input_size(), seed % 2 == 0);
  for (std::size_t k = 0; k < input.values.size(); ++k) {
    const std::size_t sample = k / input.sample_size();
    const bool high = sample < 2 ? sample == 1 : random.chance(0.5);
    input.values[k] = high ? program.inputs[0].max : program.inputs[0].min;
  }
  return input;
}

/// One neuron that sums an input of 0 to 10 without decay, for 8 steps.
Program integrator(std::int16_t weight, std::int32_t limit) {
  return {.steps = 8,
          .inputs = {{.shape = {1}, .max = 10}},
          .populations = {{.name = "sum",
                           .size = 1,
                           .voltage = {{1}, 0, Rounding::toward_zero, {-limit, limit}, {0}},
                           .voltage_bias = {0}}},
          .projections = {{.name = "in", .weights = DenseWeights<std::int16_t>{1, 1, {weight}}}},
          .taps = {whole_tap("sum", 0, 1, false)},
          .outputs = {{}}};
}

TEST(OverflowProof, HoldsOnRandomPrograms) {
  Tally tally;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    const Program program = testing::random_case(seed).program;
    tally.check(program, extreme_input(program, seed / 4));
  }
  EXPECT_GT(tally.proven, tally.populations / 5);
  EXPECT_GT(tally.overflowed, tally.populations / 5);
}

TEST(OverflowProof, HoldsForEveryInputOfTinyPrograms) {
  constexpr std::size_t steps = 4;
  auto input = Samples<std::int32_t>::zeros(256, steps, 2);
  for (std::size_t k = 0; k < input.values.size(); ++k)
    input.values[k] = static_cast<std::int32_t>((k / 8 >> k % 8) & 1U);
  Tally tally;
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    Program program = testing::tiny_program(seed, steps, 1);
    program.projections[0].shift += 3;
    tally.check(program, input);
  }
  EXPECT_GT(tally.proven, tally.populations / 2);
  EXPECT_GT(tally.overflowed, tally.populations / 10);
}

TEST(OverflowProof, IsExactForAnIntegrator) {
  EXPECT_FALSE(overflow_risks(integrator(-3, 240))[0].may_overflow);
  EXPECT_TRUE(overflow_risks(integrator(-3, 239))[0].may_overflow);
}

TEST(OverflowProof, TiesFeedbackToTheSpikeThatCausesIt) {
  // A current above 20 fires, and loses 20 in the next step, so it stays within 0 to 30.
  Program program = integrator(1, 1000);
  program.steps = 100;
  Population& neuron = program.populations[0];
  neuron.current = neuron.voltage;
  neuron.current->bounds = {0, 30};
  neuron.voltage.keep = {0};
  neuron.firing = {.threshold = {20}, .reset_value = {0}};
  program.projections.push_back({"reset", 0, 0, 1, 0, 16, diagonal<std::int16_t>({-20})});
  EXPECT_FALSE(overflow_risks(program)[0].may_overflow);
  neuron.current->bounds.max = 29;
  EXPECT_TRUE(overflow_risks(program)[0].may_overflow);
}

TEST(Safety, RefusesASumThatCanWrap) {
  Program program = integrator(13, 1000);
  program.projections[0].shift = 24;
  std::vector<std::string> notes;
  EXPECT_THAT(testing::error_of([&] { assess_safety(program, {}, 1, notes); }),
              HasSubstr("could wrap the 32-bit sum of 'in'"));
}

TEST(Safety, MeasuresHeadroomOnTheDriveAndBeforeAReset) {
  const auto headroom = [](const Program& program, std::int32_t value) {
    const Samples<std::int32_t> data{2, 8, 1, true, {1, value}};
    std::vector<std::string> notes;
    return assess_safety(program, data, 2, notes)[0].headroom.value_or(-1);
  };
  Program program = integrator(3, 120);
  EXPECT_DOUBLE_EQ(headroom(program, 2), 120.0 / 48);
  EXPECT_EQ(headroom(program, 6), 0);
  program.populations[0].firing = {.threshold = {100}, .reset_value = {0}};
  EXPECT_DOUBLE_EQ(headroom(program, 5), 120.0 / 105);
  program.populations[0].drive_bounds = {-9, 9};
  EXPECT_DOUBLE_EQ(headroom(program, 2), 9.0 / 6);
}

TEST(NoOverflow, RefusesWhatOnlyZeroWeightsOrNoScaleMakeSafe) {
  const Network network{.inputs = {{{1}}}, .populations = {junction("sum", 1)}};
  Profile typical(network);
  typical.populations[0].voltage[0].include(1);
  Profile worst(network);
  worst.populations[0].voltage[0].include(1000);
  const auto error_with = [&](const Quantizer& quantize) {
    std::vector<std::string> notes;
    return testing::error_of([&] { quantize_without_overflow(worst, typical, quantize, notes); });
  };
  EXPECT_THAT(error_with([](const Profile&, auto&) { return integrator(3, 100); }),
              HasSubstr("no safe scale for 'sum': its bounds outgrow"));
  EXPECT_THAT(error_with([](const Profile& ranges, auto&) {
                Program program = integrator(3, 100);
                if (ranges.populations[0].voltage[0].high > 1) program.projections.clear();
                return program;
              }),
              HasSubstr("round to zero"));
}

TEST(NoOverflow, GivesProgramsThatExtremeInputCannotOverflow) {
  constexpr int networks = 60;
  for (const Target* target : all_targets()) {
    int compiled = 0;
    for (std::uint64_t seed = 0; seed < networks; ++seed) {
      SCOPED_TRACE(target->name + " " + std::to_string(seed));
      const testing::RandomNetwork random = testing::random_network(seed);
      const std::string error = testing::error_of([&] {
        const Compilation result = compile(
            random.network, *target,
            {.steps = random.input.steps, .calibration = random.input, .no_overflow = true});
        EXPECT_TRUE(std::ranges::all_of(result.safety, &Safety::proven));
        Tally tally;
        tally.check(result.program, extreme_input(result.program, seed));
        EXPECT_EQ(tally.overflowed, 0);
        ++compiled;
      });
      EXPECT_THAT(error, ::testing::AnyOf("no error", HasSubstr("finds no safe scale")));
    }
    EXPECT_GT(compiled, networks * 4 / 5) << target->name;
  }
}

}  // namespace
}  // namespace lifc
