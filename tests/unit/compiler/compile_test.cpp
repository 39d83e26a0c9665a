#include "tests/support/compile.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "backends/loihi2/chip/target.h"
#include "compiler/directory/replace_files.h"
#include "compiler/evaluate/runner.h"
#include "compiler/targets/targets.h"
#include "runtime/base/files.h"
#include "tests/support/errors.h"
#include "tests/support/random_network.h"

namespace lifc {
namespace {

using testing::error_of;
using ::testing::HasSubstr;

/// Returns the outputs' total error over their total size.
double relative_error(const Samples<float>& expected, const Samples<float>& actual) {
  double error = 0;
  double size = 10;
  for (std::size_t k = 0; k < expected.values.size(); ++k) {
    error += std::abs(expected.values[k] - actual.values[k]);
    size += std::abs(expected.values[k]);
  }
  return error / size;
}

TEST(Compile, KeepsRandomNetworksCloseToFloatWithoutOverflow) {
  constexpr int networks = 200;
  for (const Target* target : all_targets()) {
    for (const bool calibrated : {true, false}) {
      double total = 0;
      for (std::uint64_t seed = 0; seed < networks; ++seed) {
        SCOPED_TRACE(target->name + (calibrated ? " calibrated, seed " : " seed ") +
                     std::to_string(seed));
        const auto [network, input] = testing::random_network(seed, 16);
        CompileOptions options{.steps = input.steps};
        if (calibrated) options.calibration = input;
        if (!calibrated) options.input_ranges[0] = RealRange{-0.5, 1};
        const Program program = compile(network, *target, options).program;
        for (const Reading& reading : {Reading{}, Reading{Decoder::potential}}) {
          FixedRunner fixed(program, reading, engine_executor(program, 1), "");
          const double error = relative_error(FloatRunner(network, reading, 1).run(input).values,
                                              fixed.run(input).values);
          EXPECT_LT(error, 0.2);
          EXPECT_EQ(fixed.overflows(), 0U);
          total += error / (2 * networks);
        }
      }
      EXPECT_LT(total, 0.012) << target->name;
    }
  }
}

TEST(Compile, KeepsARelaysDecayPreciseAtFewWeightBits) {
  Network network{.inputs = {{{2}}},
                  .populations = {junction("n", 3)},
                  .taps = {whole_tap("n", 0, 3, true)},
                  .outputs = {{}}};
  network.projections = {
      {"fc", from_input(), 0, 0, DenseWeights<float>{3, 2, {1, -1, 0.5F, 0.2F, 0.3F, 0.1F}}}};
  network.populations[0].current = {{0.6F, 0.7F, 0.5F}, {0, 0, 0}};
  network.populations[0].voltage.keep = {0.5F, 0.9F, 0.5F};
  network.populations[0].firing =
      FloatFiring{{1, 1, 1}, Comparison::gt, Reset::subtract, {0, 0, 0}};
  const Program program =
      compile(network, loihi2::target(), {.steps = 5, .weight_bits = 3}).program;
  EXPECT_EQ(program.populations.size(), 3U);
  for (const Projection& projection : program.projections) {
    EXPECT_EQ(projection.weight_bits, projection.name == "fc" ? 3 : 8) << projection.name;
  }
}

TEST(Compile, DoesNotDependOnThreads) {
  const auto [network, input] = testing::random_network(3, 50);
  const auto with = [&, &network = network, &input = input](std::size_t threads) {
    return compile(network, loihi2::target(),
                   {.steps = input.steps, .calibration = input, .threads = threads})
        .program;
  };
  EXPECT_TRUE(with(1) == with(3));
}

TEST(Compile, KeepsTiesAtTheThreshold) {
  Network network{.inputs = {{{1}}},
                  .populations = {junction("n", 1)},
                  .taps = {whole_tap("n", 0, 1, true)},
                  .outputs = {{}}};
  network.projections = {{"w", from_input(), 0, 0, DenseWeights<float>{1, 1, {0.25F}}}};
  network.populations[0].voltage.keep = {1};
  const Samples<float> input{1, 20, 1, true, {1}};
  for (const Target* target : all_targets()) {
    for (const auto& [comparison, spikes] : {std::pair{Comparison::gt, 4}, {Comparison::ge, 5}}) {
      network.populations[0].firing = FloatFiring{{1}, comparison, Reset::zero, {0}};
      const Program program =
          compile(network, *target, {.steps = 20, .calibration = input}).program;
      EXPECT_EQ(
          FixedRunner(program, {}, reference_executor(program), "").run(input).values.values[0],
          spikes)
          << target->name;
    }
  }
}

TEST(InputLevels, KeepTheDatasGrid) {
  const auto levels = [](std::vector<float> values) {
    const Samples<float> data{1, 1, values.size(), true, std::move(values)};
    const Input input =
        choose_input_levels({.inputs = {{{data.width}}}}, 0, &data, std::nullopt, 8);
    return std::tuple(input.scale_of(0), input.min, input.max);
  };
  EXPECT_EQ(levels({0, 1}), std::tuple(1.0, 0, 1));
  EXPECT_EQ(levels({0, 3}), std::tuple(1.0, 0, 12));
  EXPECT_EQ(levels({7, 255}), std::tuple(1.0, 0, 255));
  EXPECT_EQ(levels({3 / 255.0F, 250 / 255.0F}), std::tuple(255.0, 0, 255));
  EXPECT_EQ(levels({-0.0625F, 1}), std::tuple(128.0, -10, 128));
  EXPECT_EQ(levels({-4, 0.123F}), std::tuple(51.0, -255, 8));
}

TEST(Loihi2Check, RefusesWhatLavaWouldRunButTheChipCannotHold) {
  Network network{.inputs = {{{2}}},
                  .populations = {junction("cells", 2)},
                  .taps = {whole_tap("cells", 0, 2, true)},
                  .outputs = {{}}};
  network.projections = {
      {"fc", from_input(), 0, 0, DenseWeights<float>{2, 2, {1, -1, 0.5F, 0.2F}}}};
  network.populations[0].voltage.keep = {0.5F, 0.5F};
  network.populations[0].firing = FloatFiring{{1, 1}, Comparison::gt, Reset::zero, {0, 0}};
  const Program fitting = compile(network, loihi2::target(), {.steps = 5}).program;
  const std::vector<std::pair<std::function<void(Program&)>, std::string>> faults{
      {[](Program& p) { p.populations[0].voltage.keep[1] = 7; }, "decay shared"},
      {[](Program& p) {
         p.populations[0].current->keep = {4097, 4097};
       },
       "0 to 4096, not 4097"},
      {[](Program& p) {
         p.populations[0].firing->threshold = {1 << 24, 1 << 24};
       },
       "a threshold from"},
      {[](Program& p) { p.populations[0].firing->reset = Reset::subtract; },
       "the reset 'subtract'"},
      {[](Program& p) { p.populations[0].voltage.initial[0] = 1; }, "start from rest"},
      {[](Program& p) { p.populations[0].voltage_bias[0] = -4099; }, "13 bits"},
      {[](Program& p) { p.populations[0].clearing->period_steps = 5; }, "clearing"},
      {[](Program& p) { stored_values(p.projections[0].weights)[2] = 3; }, "steps of 2"},
      {[](Program& p) { stored_values(p.projections[0].weights)[2] = 256; }, "not 256"},
      {[](Program& p) { p.projections[0].shift = 8; }, "'fc'"}};
  for (const auto& [damage, words] : faults) {
    Program program = fitting;
    damage(program);
    EXPECT_THAT(error_of([&] { loihi2::target().check(program); }), HasSubstr(words));
  }
}

TEST(ReplaceFiles, KeepsOtherFilesAndUndoesAFailure) {
  namespace fs = std::filesystem;
  const TemporaryDirectory root;
  const fs::path folder = root.path() / "out";
  const auto write = [&](const std::set<std::string>& outdated,
                         const std::vector<std::string>& names, const char* text) {
    const auto write_all = [&](const fs::path& stage) {
      for (const std::string& name : names) {
        fs::create_directories((stage / name).parent_path());
        write_file(stage / name, text);
      }
    };
    replace_files(folder, write_all, [&](const fs::path&) { return outdated; });
  };
  write({}, {"a", "old/b", "mine/c"}, "first");
  write({"old/b"}, {"a"}, "second");
  EXPECT_FALSE(fs::exists(folder / "old"));
  EXPECT_THAT(error_of([&] { write({}, {"a", "mine"}, "third"); }), HasSubstr("cannot write"));
  EXPECT_EQ(read_file(folder / "a", 10), "second");
  EXPECT_EQ(read_file(folder / "mine/c", 10), "first");
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(root.path()), {}), 4);
}

}  // namespace
}  // namespace lifc
