#include "compiler/passes/passes.h"

#include <gmock/gmock.h>

#include "backends/loihi2/chip/target.h"
#include "compiler/lower/lower.h"
#include "compiler/passes/algebra.h"
#include "models/simulate/simulate.h"
#include "runtime/trace/decode.h"
#include "tests/support/errors.h"
#include "tests/support/random_network.h"

namespace lifc {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using testing::error_of;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

/// Every node's raster, then its summed potentials.
std::vector<float> behaviour(const Network& network, const Samples<float>& input) {
  validate(network);
  const FloatTrace trace =
      FloatSimulator(network).run(input, record_everything(network.populations.size()));
  std::vector<float> values;
  for (const Tap& tap : network.taps) {
    for (const Decoder decoder : {Decoder::none, Decoder::potential}) {
      const auto decoded = decode(tap, decoder, trace).values;
      values.insert(values.end(), decoded.begin(), decoded.end());
    }
  }
  return values;
}

/// A chain of single neurons that fire above 1, with weights of 1.
Network chain(std::size_t length, Reset reset = Reset::zero) {
  Network network{.inputs = {{{1}}}};
  for (std::size_t p = 0; p < length; ++p) {
    FloatPopulation& population =
        network.populations.emplace_back(junction("n" + std::to_string(p), 1));
    population.voltage.keep = {1};
    population.firing = FloatFiring{{1}, Comparison::gt, reset, {0}};
    network.projections.push_back({"w" + std::to_string(p), p == 0 ? from_input() : p - 1, p, 0,
                                   diagonal(std::vector{1.0F})});
  }
  network.taps = {whole_tap("out", length - 1, 1, true)};
  network.outputs = {Output{}};
  return network;
}

TEST(FloatSimulator, TellsThePapersResetFromSnnTorchs) {
  const Samples<float> input{1, 3, 1, false, {2.5F, 0, 0}};
  EXPECT_THAT(behaviour(chain(1, Reset::subtract), input), ElementsAre(1, 1, 0, 2.5F));
  EXPECT_THAT(behaviour(chain(1, Reset::subtract_no_delay), input), ElementsAre(1, 0, 0, 4.5F));
  EXPECT_THAT(behaviour(chain(1, Reset::subtract_delayed), input), ElementsAre(1, 1, 0, 4.5F));
}

TEST(Passes, KeepEverySpikeAndPotentialOfRandomNetworks) {
  const Target& target = loihi2::target();
  Notes notes;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    testing::RandomNetwork random = testing::random_network(seed, 2);
    Network& network = random.network;
    const std::vector<float> expected = behaviour(network, random.input);
    const auto same = Pointwise(FloatNear(2e-3F), expected);
    fuse_junctions(network, notes);
    ASSERT_THAT(behaviour(network, random.input), same);
    fold_gains(network, notes);
    prune(network, random.input.steps);
    ASSERT_THAT(behaviour(network, random.input), same);
    choose_forms(network, target, notes);
    lower_to_stock_neurons(network, notes);
    ASSERT_THAT(behaviour(network, random.input), same);
    lower_convolutions(network, target, {{.max = 255}}, notes);
    const auto starts = retime(network, target);
    ASSERT_THAT(behaviour(network, random.input), same);
    for (const auto& projection : network.projections)
      ASSERT_GE(static_cast<int>(retimed_delay(projection, starts)), 1);
  }
  for (const char* words :
       {"lives in a relay", "sends its potential on", "is split into", "scales its sums",
        "needs a delay", "no single convolution", "thresholds differ"}) {
    EXPECT_THAT(notes, Contains(HasSubstr(words)));
  }
}

TEST(Algebra, PoolingAndPaddedConvolutionBecomeOneConvolution) {
  const ConvAxis halve{8, 4, 2, 2};
  const ConvAxis same{4, 4, 3, 1, 1, 1};
  const Weights<float> pool = ConvWeights<float>{{2, 2, 2, halve, halve}, std::vector(8, 0.25F)};
  const Weights<float> conv = ConvWeights<float>{{2, 3, 1, same, same}, std::vector(54, 2.0F)};
  const Weights<float> fused = compose(conv, pool);
  ASSERT_TRUE(is_convolution(fused));
  EXPECT_EQ(std::get<ConvWeights<float>>(fused).geometry.rows, (ConvAxis{8, 4, 6, 2, 1, 2}));
  const std::vector<float> ones(128, 1.0F);
  EXPECT_EQ(multiply(fused, ones), multiply(conv, multiply(pool, ones)));
}

TEST(Lowering, SaysWhatItApproximatesAndRefusesTheImpossible) {
  Network network = chain(1, Reset::subtract_no_delay);
  network.populations[0].firing->message = Message::count;
  Notes notes;
  choose_forms(network, loihi2::target(), notes);
  EXPECT_THAT(notes, ElementsAre(HasSubstr("not 'subtract-no-delay'")));
  network.populations[0].firing->reset = Reset::zero;
  choose_forms(network, loihi2::target(), notes);
  EXPECT_THAT(notes.back(), HasSubstr("capped at one spike"));
  network = chain(1);
  network.populations[0].firing->reset_value = {2};
  choose_forms(network, loihi2::target(), notes);
  EXPECT_THAT(error_of([&] { lower_to_stock_neurons(network, notes); }),
              HasSubstr("neuron 0 of 'n0'"));
}

TEST(ClusterDecays, FindsTheGroupsAndKeepsFewDecaysExact) {
  Network network{.populations = {junction("n", 6)}};
  network.populations[0].form.stock = true;
  std::vector<float>& decays =
      network.populations[0].voltage.keep = {0.5F, 0.9F, 0.51F, 0.91F, 0.1F, 0.1F};
  Notes notes;
  cluster_decays(network, 5, 16, notes);
  EXPECT_THAT(decays, ElementsAre(0.5F, 0.9F, 0.51F, 0.91F, 0.1F, 0.1F));
  cluster_decays(network, 3, 16, notes);
  EXPECT_THAT(decays, Pointwise(FloatNear(1e-3F), {0.505F, 0.905F, 0.505F, 0.905F, 0.1F, 0.1F}));
  EXPECT_THAT(notes, ElementsAre(HasSubstr("5 different decays of 'n' become 3")));
}

TEST(Retime, UsesTheModelsDelaysAndRefusesWhatCannotFit) {
  const Target& target = loihi2::target();
  Network network = chain(3);
  EXPECT_THAT(retime(network, target), ElementsAre(1, 2, 3));
  network.projections[1].delay_steps = 4;
  EXPECT_THAT(retime(network, target), ElementsAre(1, 1, 2));
  network.projections[1].delay_steps = 80;
  EXPECT_THAT(error_of([&] { retime(network, target); }),
              HasSubstr("'w1' onto 'n1' needs a delay of 80 steps"));
  network = chain(3);
  network.projections.push_back({"back", 1, 0, 2, diagonal(std::vector{1.0F})});
  EXPECT_THAT(retime(network, target), ElementsAre(1, 2, 3));
  network.projections.back().delay_steps = 1;
  EXPECT_THAT(
      error_of([&] { retime(network, target); }),
      AllOf(HasSubstr("'n0'"), HasSubstr("'n1'"), HasSubstr("2 projections but only 1 step")));
}

}  // namespace
}  // namespace lifc
