#include "compiler/evaluate/runner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "compiler/targets/targets.h"
#include "runtime/base/error.h"
#include "runtime/base/random.h"
#include "runtime/program/round_input.h"
#include "tests/support/compile.h"
#include "tests/support/random_network.h"
#include "tests/unit/simulate/simd_targets.h"

namespace lifc {
namespace {

TEST(InputQuantizer, EqualsRintInDoubleOnEveryTarget) {
  Random random(1);
  for (const double scale : {1.0, 0.25, 256.0, 255.0, 3.0, 0.1}) {
    for (std::size_t trial = 0; trial < 200; ++trial) {
      const std::int32_t reach = random.chance(0.5) ? 5 : 1 << random.integer(4, 24);
      const Input input{.levels_per_unit = {scale}, .min = -reach, .max = reach - 1};
      // Whole levels, halves, or both sides of the bound for being between levels.
      const double fraction = std::array{0.0, 0.5, 0.05}[trial % 3];
      const double stray = random.chance(0.5) ? 0 : 0.01;
      auto samples = Samples<float>::zeros(1, 1, trial < 190 ? trial : 5000);
      std::vector<std::int32_t> expected;
      InputQuantizer::Count tally;
      for (float& value : samples.values) {
        const std::int64_t near = random.chance(stray) ? reach : random.integer(-reach, reach - 2);
        value = static_cast<float>(
            (static_cast<double>(near) + (near == 0 || trial % 2 == 0 ? fraction : 0)) / scale);
        if (random.chance(0.5)) value = std::nextafter(value, random.chance(0.5) ? 1e9F : -1e9F);
        const double exact = value * scale;
        const auto level =
            static_cast<std::int32_t>(std::clamp<double>(std::rint(exact), input.min, input.max));
        expected.push_back(level);
        tally.clipped += std::abs(exact - level) > 0.5 ? 1 : 0;
        tally.between_levels += reach == 5 && std::abs(exact - std::rint(exact)) > 0.05 ? 1 : 0;
        tally.largest_level = std::max({tally.largest_level, level, -1 - level});
      }
      testing::for_each_simd_target([&](const char* target) {
        SCOPED_TRACE(::testing::Message() << target << ", scale " << scale << ", trial " << trial);
        std::vector<std::int32_t> levels(expected.size());
        InputQuantizer::Tally found(1);
        InputQuantizer({input}, "'x'").quantize_part(samples.values, {}, levels.data(), found);
        EXPECT_EQ(levels, expected);
        EXPECT_EQ(found[0].clipped, tally.clipped);
        EXPECT_EQ(found[0].between_levels, tally.between_levels);
        EXPECT_EQ(found[0].largest_level, tally.largest_level);
      });
    }
  }
}

TEST(RoundInput, CopiesSpikesAndRoundsWhatOnlyNearlyIsOne) {
  using Level = std::optional<std::int32_t>;
  const std::vector<std::pair<float, Level>> cases{{0, 0},     {1, 1},     {-0.0F, 0}, {0.99F, 1},
                                                   {0.01F, 0}, {0.5F, {}}, {2, {}},    {-1, {}}};
  for (const auto& one : cases) {
    for (std::size_t at = 0; at < 37; ++at) {
      std::vector<float> values(37);
      values[at] = one.first;
      std::vector<std::int32_t> expected(values.size());
      expected[at] = one.second.value_or(0);
      testing::for_each_simd_target([&](const char* target) {
        std::vector<std::int32_t> levels(values.size(), 7);
        EXPECT_EQ(round_input({}, values, 0.05, levels.data()), one.second) << target;
        EXPECT_TRUE(!one.second || levels == expected) << target;
      });
    }
  }
}

TEST(RoundInput, NoticesValuesThatAreNotFinite) {
  using Limits = std::numeric_limits<float>;
  for (const float stray : {Limits::quiet_NaN(), Limits::infinity(), Limits::lowest()}) {
    for (std::size_t at = 0; at < 21; ++at) {
      std::vector<float> values(21);
      std::vector<std::int32_t> levels(values.size());
      values[at] = stray;
      testing::for_each_simd_target([&](const char* target) {
        for (const double scale : {1, 3}) {
          EXPECT_EQ(round_input({.levels_per_unit = {scale}}, values, {}, levels.data()),
                    std::nullopt)
              << target;
        }
      });
    }
  }
}

class RunnerInParts : public ::testing::Test {
 protected:
  void SetUp() override {
    const auto [network, samples] = testing::random_network(3, 700);
    input = samples;
    program =
        compile(network, find_target("loihi2"),
                {.steps = input.steps, .calibration = input.slice(0, 4), .plain_rounding = true})
            .program;
  }

  Program program;
  Samples<float> input;
};

TEST_F(RunnerInParts, EqualsOneRunOfTheWholeBatch) {
  input.values.back() =
      static_cast<float>((program.inputs[0].max + 1) / program.inputs[0].scale_of(0));
  const Reading raster{.decoder = Decoder::none};
  FixedRunner whole(program, raster, reference_executor(program), "'x'");
  const Outputs expected = whole.run(input);
  ASSERT_FALSE(whole.warnings().empty());
  for (const std::size_t threads : {1, 2, 5}) {
    FixedRunner runner(program, raster, engine_executor(program, threads), "'x'");
    const Outputs outputs = runner.run(input);
    EXPECT_TRUE(outputs.values == expected.values);
    EXPECT_EQ(outputs.classes, expected.classes);
    EXPECT_EQ(runner.warnings(), whole.warnings());
    EXPECT_TRUE(runner.run(runner.quantize(input)).values == expected.values);
  }
}

TEST_F(RunnerInParts, NamesTheFirstBadSample) {
  for (std::size_t sample = 333; sample < input.count; ++sample) input.at(sample, 0)[0] = 1e9;
  for (const std::size_t threads : {1, 2, 5}) {
    FixedRunner runner(program, {}, engine_executor(program, threads), "'x'");
    runner.run(input.slice(0, 10));
    EXPECT_THAT([&] { runner.run(input); },
                ::testing::ThrowsMessage<Error>(::testing::HasSubstr("sample 343 of 'x'")));
  }
}

}  // namespace
}  // namespace lifc
