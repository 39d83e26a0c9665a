// The quantizer's steps, one by one.

#include <gmock/gmock.h>

#include <cmath>

#include "compiler/directory/compiled.h"
#include "compiler/lower/lower.h"
#include "compiler/quantize/calibration.h"
#include "compiler/quantize/copies.h"
#include "compiler/quantize/outliers.h"
#include "compiler/quantize/quantize.h"
#include "compiler/targets/targets.h"
#include "compiler/verify/verify.h"
#include "runtime/base/random.h"
#include "tests/support/compile.h"
#include "tests/support/errors.h"

namespace lifc {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;

/// Neurons that halve their potential, and fire above 1.
Network layer(std::size_t inputs, std::vector<float> weights, Reset reset = Reset::zero) {
  const std::size_t size = weights.size() / inputs;
  FloatPopulation neurons = junction("layer", size);
  neurons.voltage.keep.assign(size, 0.5F);
  neurons.firing = {std::vector(size, 1.0F), Comparison::gt, reset, std::vector<float>(size)};
  return {.inputs = {{{inputs}}},
          .populations = {neurons},
          .projections = {{"fc", from_input(), 0, 0,
                           DenseWeights<float>{size, inputs, std::move(weights)}}},
          .taps = {whole_tap("layer", 0, size, true)},
          .outputs = {{}}};
}

Samples<float> rows(std::size_t width, std::vector<float> values) {
  return {values.size() / width, 4, width, true, std::move(values)};
}

/// Static samples whose input j is uniform from 0 to `reaches[j]`.
Samples<float> noise(std::size_t count, const std::vector<double>& reaches) {
  Random random(1);
  std::vector<float> values(count * reaches.size());
  for (std::size_t k = 0; k < values.size(); ++k)
    values[k] = static_cast<float>(random.real(0, reaches[k % reaches.size()]));
  return rows(reaches.size(), std::move(values));
}

TEST(InputLevels, KeepTheGridOfTheData) {
  const Network network = layer(2, {1, 1});
  const auto levels = [&](std::vector<float> values) {
    const Samples<float> data = rows(2, std::move(values));
    const Input input = choose_input_levels(network, 0, &data, std::nullopt, 8);
    EXPECT_TRUE(is_exact(input, data));
    return std::tuple(input.scale_of(0), input.min, input.max);
  };
  EXPECT_EQ(levels({0, 1, 1, 0}), std::tuple(1, 0, 1));
  EXPECT_EQ(levels({0, 3, -1, 2}), std::tuple(1, -4, 12));
  EXPECT_EQ(levels({0, 1, 7 / 255.0F, 0}), std::tuple(255, 0, 255));
}

TEST(InputLevels, GiveInputsInOtherUnitsTheirOwnScale) {
  const Samples<float> mixed = noise(64, {0.01, 500});
  const Input input = choose_input_levels(layer(2, {50, 0.001F}), 0, &mixed, std::nullopt, 8);
  EXPECT_GT(input.scale_of(0), 10'000 * input.scale_of(1));
  const Samples<float> alike = noise(64, {0.7, 0.6});
  EXPECT_TRUE(choose_input_levels(layer(2, {1, 1}), 0, &alike, std::nullopt, 8).has_one_scale());
}

TEST(Calibration, LeavesOutAnOutlierUnlessARangeCoversIt) {
  const Network network = layer(2, {1, 1});
  Samples<float> data = noise(64, {1, 1});
  data.values[21] = 1000;
  Notes notes;
  EXPECT_EQ(without_outliers(network, data, {{0, {0, 1000}}}, notes).count, 64U);
  EXPECT_EQ(without_outliers(network, data, {}, notes).count, 63U);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("1000 on input 1")));
}

TEST(Calibration, HoldsSamplesBackAndRefusesDataThatShowsNothing) {
  const Network network = layer(1, {1});
  Notes notes;
  const Calibration parts = divide(network, noise(100, {1}), notes);
  EXPECT_EQ(parts.fitted, 75U);
  EXPECT_EQ(parts.judged, parts.all.slice(75, 25));
  EXPECT_THAT(error_of([&] {
                check_calibration(network, rows(1, {0, 0}), {});
              }),
              HasSubstr("all zero"));
  EXPECT_THAT(error_of([&] {
                check_calibration(network, rows(1, {9, 8, 1}), {{0, {0, 1}}});
              }),
              HasSubstr("66%"));
}

TEST(Profile, BoundsTheWorstCaseAndMeasuresWithinIt) {
  const Network network = layer(2, {0.25F, -2}, Reset::none);
  const Profile worst = worst_case_profile(network, {{.shape = {2}}}, 4, SpikeLimits(1));
  EXPECT_EQ(worst.populations[0].drive[0], (RealRange{-2, 0.25}));
  EXPECT_EQ(worst.populations[0].voltage[0], (RealRange{-2 * 1.875, 0.25 * 1.875}));
  const Profile seen = measured_profile(network, rows(2, {0.5F, 0, 0, 0.25F}), 2, 1);
  EXPECT_EQ(seen.populations[0].drive[0], (RealRange{-0.5, 0.125}));
  EXPECT_THAT(seen.inputs[0].mean, ElementsAre(0.25, 0.125));
  const RealRange planned =
      with_headroom(network, seen, 64, worst, SpikeLimits(1)).populations[0].drive[0];
  EXPECT_EQ(planned, (RealRange{-1, 0.25}));
}

TEST(Outliers, AHugeWeightGetsAProjectionOfItsOwn) {
  Network network = layer(4, {0.3F, 0.2F, 0.4F, 900});
  const std::vector<Input> inputs{{.shape = {4}}};
  const Profile seen = measured_profile(network, noise(64, {1, 1, 1, 1e-4}), 64, 1);
  Notes notes;
  split_large_weights(network, find_target("spinnaker2"), inputs, seen, notes);
  ASSERT_EQ(network.projections.size(), 2U);
  EXPECT_THAT(stored_values(network.projections[0].weights), ElementsAre(0.3F, 0.2F, 0.4F, 0));
  EXPECT_THAT(stored_values(network.projections[1].weights), ElementsAre(900));
}

TEST(Copies, FollowTheSpikesThatWereSeenAndOnlyOnStockNeurons) {
  Network network = layer(1, {4}, Reset::subtract);
  network.populations[0].firing->message = Message::count;
  const Profile seen = measured_profile(network, rows(1, {1}), 1, 1);
  Notes notes;
  EXPECT_THAT(count_copies(network, &seen, notes), ElementsAre(::testing::IsEmpty()));
  choose_forms(network, find_target("loihi2"), notes);
  EXPECT_THAT(count_copies(network, &seen, notes), ElementsAre(ElementsAre(5)));
}

TEST(Quantize, GivesEachNeuronItsScaleAndFillsTheWeightsRange) {
  const std::vector<float> weights{0.51F, -0.27F, 0.13F, 0.00313F, 0.00171F, -0.00437F};
  const Network network = layer(3, weights);
  const std::vector<Input> inputs{{.shape = {3}}};
  for (const int bits : {3, 8}) {
    Notes notes;
    const Program program = quantize(
        network, find_target("spinnaker2"), worst_case_profile(network, inputs, 4, SpikeLimits(1)),
        {.steps = 4, .inputs = inputs, .weight_bits = bits, .start_steps = {1}}, notes);
    const Projection& projection = program.projections.at(0);
    const std::vector<std::int16_t>& levels = stored_values(projection.weights);
    EXPECT_THAT(levels, Each(::testing::Lt(1 << (bits - 1))));
    for (std::size_t k = 0; k < weights.size(); ++k) {
      const double unit = std::ldexp(program.taps[0].parts[0].gain[k / 3], projection.shift);
      EXPECT_NEAR(levels[k] * unit, weights[k], unit / 2 + 1e-9);
      EXPECT_LT(unit, (k < 3 ? 0.51 : 0.00437) / (1 << (bits - 2)));
    }
    EXPECT_NEAR(program.populations[0].firing->threshold[0] * program.taps[0].parts[0].gain[0], 1,
                1e-4);
  }
}

TEST(Finish, TakesAnIntegerProgramThatThenNeedsNoFloatModel) {
  const Target& target = find_target("spinnaker2");
  const Program program =
      quantize_model(layer(2, {0.9F, 0.4F, 0.2F, 0.7F}), target, {.steps = 4}).program;
  Compilation compilation{{.program = program}};
  finish(compilation, target);
  const TemporaryDirectory folder;
  write_directory(folder.path() / "out",
                  Compiled(compilation, compilation.emitted, nullptr).files());

  const Compiled compiled(folder.path() / "out");
  EXPECT_EQ(compiled.program(), program);
  EXPECT_THAT(error_of([&] { compiled.model(); }), HasSubstr("no float model"));
  const Samples<float> samples = noise(8, {1, 1});
  const MemoryArray array{"x",
                          reinterpret_cast<const char*>(samples.values.data()),
                          data::Element::native('f', 4).value(),
                          {8, 2}};
  Dataset data({{.input_shape = {2}, .steps = 4, .memory = array}});
  const OpenDevice host = compiled.open_device("host", {});
  const ExactCheck check =
      verify(nullptr, program, data, {.device = host.device.get()}).device.value();
  EXPECT_EQ(check.values, 8U * 4 * 2);
  EXPECT_EQ(check.mismatches, 0U);
}

}  // namespace
}  // namespace lifc
