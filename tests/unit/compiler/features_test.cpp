// Stands in for the next neuron feature with one that nothing knows, and shows that nothing
// ignores it.

#include <gmock/gmock.h>

#include "compiler/proof/certify.h"
#include "compiler/quantize/profile.h"
#include "compiler/targets/targets.h"
#include "compiler/tuning/tuning.h"
#include "compiler/verify/stages.h"
#include "models/construct/construct.h"
#include "models/simulate/simulate.h"
#include "models/theory/regions.h"
#include "runtime/engine/burst.h"
#include "runtime/engine/engine.h"
#include "runtime/program/ranges.h"
#include "runtime/reference/reference.h"
#include "tests/support/compile.h"
#include "tests/support/errors.h"
#include "tests/support/random_program.h"
#include "tests/support/second_input.h"

namespace lifc {
namespace {

using ::testing::AllOf;
using testing::error_of;
using ::testing::HasSubstr;

constexpr Features unknown = 1U << 31;
constexpr std::size_t steps = 8;

Network one_layer() {
  FloatPopulation layer = junction("layer", 2);
  layer.voltage.keep = {0.81F, 0.81F};
  layer.firing = {{1, 1}, Comparison::gt, Reset::subtract, {0, 0}};
  return {.inputs = {{{2}}},
          .populations = {layer},
          .projections = {{.weights = DenseWeights<float>{2, 2, {0.5F, 0.2F, 0.1F, 0.7F}}}},
          .taps = {whole_tap("layer", 0, 2, true)},
          .outputs = {{}}};
}

/// `use` must take the model as it is, and refuse it with the feature.
template <class Model, class Use>
void expect_refusal(Model model, std::string_view who, Use use) {
  use(model);
  model.populations.back().further_features = unknown;
  EXPECT_THAT(error_of([&] { use(model); }),
              AllOf(HasSubstr("'layer' has feature 31"), HasSubstr(who)));
}

TEST(UnknownFeature, IsRefusedByAllThatTakeANetwork) {
  const Network network = one_layer();
  expect_refusal(network, "float simulator",
                 [](const Network& n) { const FloatSimulator simulator(n); });
  expect_refusal(network, "regions",
                 [](const Network& n) { theory::count_regions(n, {.steps = 2}); });
  expect_refusal(network, "unrolling", [](const Network& n) { construct::unrolled(n, 2); });
  expect_refusal(network, "quantizer", [](const Network& n) {
    worst_case_profile(n, {{.shape = {2}}}, steps, SpikeLimits(1));
  });
  for (const Target* target : all_targets()) {
    expect_refusal(network, target->name,
                   [&](const Network& n) { compile(n, *target, {.steps = steps}); });
  }
}

TEST(UnknownFeature, IsRefusedByAllThatTakeAProgram) {
  for (const Target* target : all_targets()) {
    const Compilation compiled = compile(one_layer(), *target, {.steps = steps});
    const Program& program = compiled.program;
    const auto input = Samples<std::int32_t>::zeros(1, steps, 2);
    expect_refusal(program, "reference",
                   [&](const Program& p) { run_reference(p, input, Recording(1)); });
    expect_refusal(program, "engine", [](const Program& p) { const Engine engine(p); });
    expect_refusal(program, "overflow", overflow_risks);
    expect_refusal(program, "certify", [](const Program& p) { const Certifier certifier(p); });
    expect_refusal(program, "program.lifc", [](const Program& p) { serialise({.program = p}); });
    expect_refusal(program, target->name, target->check);
    expect_refusal(program, "explanation", [&](const Program& p) {
      ProgramFile file = compiled;
      file.program = p;
      stage_networks(one_layer(), file, *target);
    });
  }
}

TEST(UnknownFeature, StopsTheRouteThroughTheSdk) {
  const Target& target = find_target("spinnaker2");
  Compilation compiled = compile(one_layer(), target, {.steps = steps});
  EXPECT_EQ(target.routes(compiled.program, compiled.mapping).front().obstacle, "");
  compiled.program.populations[0].further_features = unknown;
  EXPECT_THAT(target.routes(compiled.program, compiled.mapping).front().obstacle,
              HasSubstr("feature 31"));
}

TEST(UnknownFeature, IsLeftToTheGeneralPathByEveryShortcut) {
  Population population =
      compile(one_layer(), find_target("spinnaker2"), {.steps = steps}).program.populations[0];
  const engine::LaneNeurons lanes = engine::to_lane_neurons(population).value();
  ASSERT_TRUE(engine::to_burst_neurons(population, lanes, 1000, {}, 1));
  population.further_features = unknown;
  EXPECT_FALSE(engine::to_lane_neurons(population));
  EXPECT_FALSE(engine::to_burst_neurons(population, lanes, 1000, {}, 1));

  FloatPopulation wire = junction("wire", 1);
  wire.further_features = unknown;
  EXPECT_FALSE(is_junction(wire));

  Network network = one_layer();
  const auto is_tuned = [&] {
    Notes notes;
    const TuningChoice choice =
        choose_tunings(network, network, find_target("spinnaker2"), {steps, 3, true, {}}, notes)
            .at(0);
    return choice.tuned != choice.rounded;
  };
  ASSERT_TRUE(is_tuned());
  network.populations[0].further_features = unknown;
  EXPECT_FALSE(is_tuned());
}

TEST(SeveralInputs, AndSamplesOfAnyLengthRunAlikeInTheEngineAndTheReference) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    auto [program, input] = testing::random_layered_case(seed);
    testing::add_second_input(program, input);
    if (seed % 2 == 0) program.steps.reset();
    const Recording all = record_everything(program.populations.size());
    const Trace expected = run_reference(program, input, all);
    ASSERT_EQ(Engine(program).run(input, all), expected) << "seed " << seed;
    const std::vector<OverflowRisk> risks = overflow_risks(program);
    for (std::size_t p = 0; p < risks.size(); ++p)
      ASSERT_TRUE(risks[p].may_overflow || expected[p].overflows == 0) << "seed " << seed;
  }
}

}  // namespace
}  // namespace lifc
