#include "compiler/proof/certify.h"

#include <gmock/gmock.h>

#include "compiler/targets/targets.h"
#include "runtime/program/features.h"
#include "runtime/reference/reference.h"
#include "runtime/trace/decode.h"
#include "tests/support/compile.h"
#include "tests/support/errors.h"
#include "tests/support/random_network.h"
#include "tests/support/random_program.h"
#include "tests/unit/proof/tiny_program.h"

namespace lifc {
namespace {

bool holds(Range range, std::int64_t value) { return range.low <= value && value <= range.high; }

/// Returns how many states, messages and counts of a run lie outside their bounds.
std::size_t escapes(const proof::LayerBounds& layer, const PopulationTrace<std::int32_t>& trace) {
  std::size_t count = 0;
  for (std::size_t sample = 0; sample < trace.messages.count; ++sample) {
    for (std::size_t i = 0; i < layer.neurons.size(); ++i) {
      std::int64_t total = 0;
      for (std::size_t t = 0; t < trace.messages.steps; ++t) {
        const StateRange& state = layer.neurons[i].states[t];
        total += trace.messages.at(sample, t)[i];
        const bool inside =
            holds(state.message, trace.messages.at(sample, t)[i]) &&
            holds(layer.neurons[i].totals[t], total) &&
            holds(state.voltage, trace.voltages.at(sample, t)[i]) &&
            (trace.currents.count == 0 || holds(state.current, trace.currents.at(sample, t)[i]));
        count += inside ? 0 : 1;
      }
    }
  }
  return count;
}

struct Tally {
  int boxes = 0;
  int certified = 0;
  /// Boxes in which two classes were seen.
  int mixed = 0;

  /// Checks the box against samples within it, and that its first sample alone is certified.
  void check(const Program& program, const std::vector<Range>& box,
             const Samples<std::int32_t>& input) {
    const Trace trace =
        run_reference(program, input, record_everything(program.populations.size()));
    const auto layers = proof::Propagator(program).propagate(box);
    for (std::size_t p = 0; p < layers.size(); ++p)
      EXPECT_EQ(escapes(layers[p], trace[p]), 0U) << "population " << p;
    const auto classes =
        predict(decode(program.taps[program.outputs[0].tap], program.outputs[0].decoder, trace));
    const Certifier certifier(program);
    ++boxes;
    mixed += std::ranges::min(classes) < std::ranges::max(classes) ? 1 : 0;
    if (const std::int64_t proven = certifier.certify(box); proven != unknown_class) {
      ++certified;
      EXPECT_THAT(classes, ::testing::Each(proven));
    }
    std::vector<Range> point;
    for (const std::int32_t level : input.at(0, 0)) point.push_back(exactly(level));
    EXPECT_EQ(certifier.certify(point), classes[0]);
  }

  /// Checks corners of a random box that reaches a few levels from its centre.
  void check_corners(const Program& program, std::uint64_t seed) {
    const std::string error = testing::error_of([&] { Certifier{program}; });
    if (error.find("recurrent loop") != std::string::npos) return;
    Random random(seed);
    const Range levels{program.inputs[0].min, program.inputs[0].max};
    std::vector<Range> box(program.input_size());
    for (Range& range : box) {
      const std::int64_t reach = random.chance(0.3) ? 1 + (levels.high - levels.low) / 200 : 0;
      range =
          overlap(exactly(random.integer(levels.low, levels.high)) + Range{-reach, reach}, levels);
    }
    auto input = Samples<std::int32_t>::zeros(8, program.most_steps(), box.size(), true);
    for (std::size_t k = 0; k < input.values.size(); ++k) {
      const Range range = box[k % box.size()];
      input.values[k] = static_cast<std::int32_t>(random.chance(0.5) ? range.low : range.high);
    }
    check(program, box, input);
  }
};

TEST(Certify, HoldsForEveryInputInTheBoxesOfTinyPrograms) {
  constexpr std::size_t steps = 10;
  Tally tally;
  for (std::uint64_t seed = 0; seed < 10000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const auto side = [&] {
      return exactly(random.integer(0, 8)) + Range{0, random.integer(0, 3)};
    };
    const std::vector box{side(), side()};
    Samples<std::int32_t> input{0, steps, 2, true};
    for (auto x = static_cast<std::int32_t>(box[0].low); x <= box[0].high; ++x) {
      for (auto y = static_cast<std::int32_t>(box[1].low); y <= box[1].high; ++y, ++input.count)
        input.values.insert(input.values.end(), {x, y});
    }
    tally.check(testing::tiny_program(seed, steps, 11), box, input);
  }
  EXPECT_GT(tally.certified, tally.boxes / 2);
  EXPECT_GT(tally.mixed, tally.boxes / 20);
}

TEST(Certify, HoldsOnRandomPrograms) {
  Tally tally;
  for (std::uint64_t seed = 0; seed < 1600 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Program program = testing::random_case(seed).program;
    const auto is_lif = [](const Population& own) {
      return uses_only(own, ~(feature::beyond_lif | feature::delta));
    };
    if (!std::ranges::all_of(program.populations, is_lif)) continue;
    std::erase_if(program.projections, [](const Projection& projection) {
      return !is_input(projection.source) && projection.source >= projection.target &&
             !is_diagonal(projection.weights);
    });
    tally.check_corners(program, seed);
  }
  EXPECT_GT(tally.boxes, 600);
  EXPECT_GT(tally.certified, tally.boxes / 3);
}

TEST(Certify, HoldsOnCompiledNetworks) {
  for (const Target* target : all_targets()) {
    Tally tally;
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
      SCOPED_TRACE(target->name + " " + std::to_string(seed));
      const auto [network, input] = testing::random_network(seed);
      tally.check_corners(
          compile(network, *target, {.steps = input.steps, .calibration = input}).program, seed);
    }
    EXPECT_GT(tally.boxes, 30) << target->name;
    EXPECT_GT(tally.certified, tally.boxes / 3) << target->name;
  }
}

TEST(Certify, BoxHoldsEveryLevelThatANeighbourRoundsTo) {
  const Input input{.shape = {3}, .levels_per_unit = {10}, .min = 0, .max = 10};
  const std::vector<float> sample{0, 0.52F, 1.2F};
  EXPECT_EQ(input_box({input}, sample, 0), (std::vector<Range>{{0, 0}, {5, 5}, {10, 10}}));
  EXPECT_EQ(input_box({input}, sample, 0.04), (std::vector<Range>{{0, 0}, {5, 6}, {10, 10}}));
  EXPECT_EQ(input_box({input}, sample, 0.3), (std::vector<Range>{{0, 3}, {2, 8}, {9, 10}}));
}

}  // namespace
}  // namespace lifc
