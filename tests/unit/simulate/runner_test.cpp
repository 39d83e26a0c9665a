#include "compiler/pipeline/runner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/pipeline/compile.h"
#include "compiler/pipeline/targets.h"
#include "runtime/base/error.h"
#include "runtime/base/random.h"
#include "runtime/program/round_input.h"
#include "tests/support/random_network.h"
#include "tests/unit/simulate/simd_targets.h"

namespace lifc {
namespace {

TEST(RoundInput, EqualsRintInDoubleOnEveryTarget) {
  Random random(1);
  for (const double scale : {1.0, 0.25, 256.0, 255.0, 3.0, 0.1}) {
    for (std::size_t size = 0; size < 70; ++size) {
      const Input input{.levels_per_unit = scale, .min = -100, .max = 90};
      std::vector<float> values;
      std::vector<std::int32_t> expected;
      RoundedInput tally;
      for (std::size_t i = 0; i < size; ++i) {
        // Halves, whole levels, and both sides of the bound for "between levels".
        const double near =
            random.chance(0.2) ? 0.05 : static_cast<double>(random.integer(-204, 184)) / 2;
        auto value = static_cast<float>(near / scale);
        if (random.chance(0.5)) value = std::nextafter(value, random.chance(0.5) ? 1e9F : -1e9F);
        values.push_back(value);
        const double whole = std::rint(value * scale);
        expected.push_back(static_cast<std::int32_t>(std::clamp(whole, -100.0, 90.0)));
        tally.outside |=
            value < static_cast<float>(-100 / scale) || value > static_cast<float>(90 / scale);
        tally.between_levels += std::abs(value * scale - whole) > 0.05 ? 1 : 0;
        tally.largest_level =
            std::max({tally.largest_level, expected.back(), -1 - expected.back()});
      }
      testing::for_each_simd_target([&](const char* target) {
        SCOPED_TRACE(::testing::Message() << target << ", scale " << scale << ", size " << size);
        std::vector<std::int32_t> levels(size);
        const RoundedInput found = round_input(input, values, levels.data());
        EXPECT_EQ(levels, expected);
        EXPECT_EQ(found.outside, tally.outside);
        EXPECT_EQ(found.between_levels, tally.between_levels);
        EXPECT_EQ(found.largest_level, tally.largest_level);
      });
    }
  }
}

TEST(RoundInput, NoticesValuesThatAreNotFinite) {
  using Limits = std::numeric_limits<float>;
  for (const float stray : {Limits::quiet_NaN(), Limits::infinity(), Limits::lowest()}) {
    for (std::size_t at = 0; at < 11; ++at) {
      std::vector<float> values(11);
      std::vector<std::int32_t> levels(values.size());
      values[at] = stray;
      testing::for_each_simd_target([&](const char* target) {
        for (const double scale : {1, 3}) {
          EXPECT_TRUE(round_input({.levels_per_unit = scale}, values, levels.data()).outside)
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
  input.values.back() = static_cast<float>((program.input.max + 1) / program.input.levels_per_unit);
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
