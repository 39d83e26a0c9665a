#include "models/construct/construct.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "compiler/evaluate/runner.h"
#include "compiler/targets/targets.h"
#include "models/construct/approximate.h"
#include "runtime/base/random.h"
#include "runtime/trace/raster_decoder.h"
#include "tests/support/compile.h"
#include "tests/support/errors.h"
#include "tests/support/random_network.h"
#include "tests/unit/nir/running.h"

namespace lifc::construct {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using testing::run;

/// Returns every point of the cube's grid with `parts` parts per axis, faces included.
Samples<float> grid_points(const Cube& cube, std::size_t parts) {
  const auto count = static_cast<std::size_t>(std::rint(std::pow(parts + 1, cube.dimensions)));
  auto points = Samples<float>::zeros(count, 1, cube.dimensions, true);
  for (std::size_t n = 0; n < count; ++n) {
    for (std::size_t j = cube.dimensions, rest = n; j-- > 0; rest /= parts + 1) {
      const double share = static_cast<double>(rest % (parts + 1)) / static_cast<double>(parts);
      points.at(n, 0)[j] = static_cast<float>(std::lerp(cube.low, cube.high, share));
    }
  }
  return points;
}

Samples<float> random_spikes(std::size_t count, std::size_t steps, std::size_t width) {
  Random random(steps);
  auto spikes = Samples<float>::zeros(count, steps, width);
  for (std::size_t k = 0; k < spikes.values.size(); ++k) {
    // The first sample is the hardest: spikes throughout, then silence.
    const bool first = k < spikes.sample_size();
    spikes.values[k] = (first ? k < (steps - 1) * width : random.chance(0.5)) ? 1 : 0;
  }
  return spikes;
}

/// Expects the compiled network to give the float network's raster of `node` on both targets.
void expect_exact_in_fixed_point(const Network& network, const Samples<float>& input,
                                 const std::string& node) {
  const Samples<float> expected = run(network, input, Decoder::none, node);
  const auto [low, high] = std::ranges::minmax(input.values);
  for (const char* target : {"loihi2", "spinnaker2"}) {
    for (const bool calibrated : {false, true}) {
      CompileOptions options{.steps = input.steps, .input_ranges = {{0, {low, high}}}};
      if (calibrated) options.calibration = input;
      const Program program = compile(network, find_target(target), options).program;
      FixedRunner runner(program, {.node = node}, engine_executor(program, 1), "input");
      EXPECT_TRUE(runner.run(input).values == expected) << target << " " << calibrated;
    }
  }
}

TEST(Identity, RepeatsSpikeTrains) {
  for (const std::size_t steps : {1, 2, 7, 40, 200}) {
    const Samples<float> spikes = random_spikes(8, steps, 3);
    const double bound = 1 / static_cast<double>(steps);
    for (const double epsilon : {0.0, bound / 2, 0.99 * bound})
      EXPECT_TRUE(run(identity(3, 2, steps, epsilon).network, spikes) == spikes) << steps;
    SCOPED_TRACE(steps);
    expect_exact_in_fixed_point(identity(3, 2, steps).network, spikes, "layer2");
  }
  testing::expect_round_trip(identity(3, 2, 7));
  EXPECT_THAT(error_of([] { identity(3, 2, 4, 0.25); }), HasSubstr("below 1/4"));
}

TEST(StepFunction, HoldsTheFacesOfPolyhedra) {
  const Polyhedron triangle{{{-1, 0}, 0}, {{0, -1}, 1}, {{2, 3}, 4}};
  const Polyhedron strip{{{1, -1}, 1}, {{-1, 1}, 0}};
  const Samples<float> points = grid_points({2, -5, 5}, 10);
  const Samples<float> inside = run(indicator(triangle).network, points);
  const Model sum = step_function({triangle, strip}, {2, -0.5});
  const Samples<float> values = run(sum.network, points);
  for (std::size_t n = 0; n < points.count; ++n) {
    const float x = points.at(n, 0)[0];
    const float y = points.at(n, 0)[1];
    const float in_triangle = x >= 0 && y >= -1 && 2 * x + 3 * y <= 4 ? 1 : 0;
    EXPECT_EQ(inside.values[n], in_triangle);
    EXPECT_EQ(values.values[n], 2 * in_triangle - (x - y <= 1 && y <= x ? 0.5 : 0));
  }
  testing::expect_round_trip(sum);
  Samples<float> ties = points;
  ties.values.insert(ties.values.end(), {255, -255});  // Makes each whole number a level.
  ++ties.count;
  expect_exact_in_fixed_point(indicator({triangle[0], triangle[1], strip[0]}).network, ties,
                              "layer2");
}

TEST(StepFunction, GivesEachPointOfTheCubeOneCell) {
  const Model line = step_function({1, 0.25, 1}, 3, {5, 6, 7});
  const Samples<float> points{7, 1, 1, true, {0.2499F, 0.25F, 0.4999F, 0.5F, 0.75F, 1, 1.0001F}};
  EXPECT_THAT(run(line.network, points).values, ElementsAre(0, 5, 5, 6, 7, 7, 0));
  const Model square = step_function({2, 0, 1}, 2, {1, 2, 3, 4});
  EXPECT_THAT(run(square.network, grid_points({2, 0, 1}, 2)).values,
              ElementsAre(1, 2, 2, 3, 4, 4, 3, 4, 4));
  // Fifths lie on the input's 255 levels, so faces and cuts are all ties.
  const Model fifths = step_function({2, 0, 1}, 5, std::vector<double>(25, 1));
  expect_exact_in_fixed_point(fifths.network, grid_points({2, 0, 1}, 15), "layer2");
}

TEST(WholeWeights, KeepTheirTiesInFixedPoint) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed);
    Network network = identity(6, 2, 12).network;
    for (FloatProjection& projection : network.projections) {
      for (float& weight : stored_values(projection.weights))
        weight = static_cast<float>(random.integer(-3, 5));
    }
    for (FloatPopulation& population : network.populations) {
      if (!population.firing) continue;
      // Loihi 2 keeps a decay of 1 only with a reset to zero.
      population.firing->reset = Reset::zero;
      population.firing->comparison = seed % 2 == 0 ? Comparison::ge : Comparison::gt;
      std::ranges::fill(population.firing->threshold, 7.0F);
    }
    SCOPED_TRACE(seed);
    expect_exact_in_fixed_point(network, random_spikes(16, 12, 6), "layer2");
  }
}

/// Its Lipschitz constant in the maximum norm is 2.
double ripple(std::span<const double> x) {
  const double mean = std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(x.size());
  return std::sin(mean) + std::abs(x.back() - 0.3);
}

double largest_error(const Approximation& found, const Function& function, const Cube& cube) {
  const Samples<float> points = grid_points(cube, 2 * found.cells);
  const Samples<float> values = run(found.model.network, points);
  double largest = 0;
  for (std::size_t n = 0; n < points.count; ++n) {
    const std::vector<double> x(points.at(n, 0).begin(), points.at(n, 0).end());
    largest = std::max(largest, std::abs(values.values[n] - function(x)));
  }
  return largest;
}

TEST(Approximation, MeetsEpsilonWithTheWidthsOfEquation3) {
  struct Case {
    std::size_t dimensions;
    double epsilon;
    std::size_t cells, first, second;
  };
  for (const Case& c : {Case{1, 0.01, 220, 221, 220}, Case{2, 0.15, 15, 32, 225},
                        Case{3, 0.4, 6, 21, 216}, Case{2, 9, 1, 4, 1}}) {
    const Cube cube{c.dimensions, -0.4, 0.7};
    const Approximation found = approximate(ripple, cube, 2, c.epsilon);
    EXPECT_EQ(found.cells, c.cells);
    EXPECT_EQ(find_tap(found.model.network.taps, "layer1").size, c.first);
    EXPECT_EQ(find_tap(found.model.network.taps, "layer2").size, c.second);
    EXPECT_LE(largest_error(found, ripple, cube), found.error_bound);
    EXPECT_LE(found.error_bound, c.epsilon);
  }
  const auto constant = [](auto) { return 3.0; };
  EXPECT_EQ(largest_error(approximate(constant, {3, 0, 1}, 0, 0.1), constant, {3, 0, 1}), 0);
}

TEST(Approximation, ReadsAGrid) {
  const GridValues corners{{2, 3}, {0, 0, 0, 0, 0.5, 1}};
  const Approximation product = approximate(corners, {}, 0.25);
  EXPECT_EQ(product.lipschitz, 2);
  EXPECT_LE(largest_error(product, [](auto x) { return x[0] * x[1]; }, {2, 0, 1}), 0.125);

  // The grid misses the function's kink, which only its constant accounts for.
  GridValues line{{12}};
  for (int k = 0; k < 12; ++k) line.values.push_back(ripple(std::vector{k / 11.0}));
  const Approximation found = approximate(line, 2, 0.25);
  EXPECT_LE(largest_error(found, ripple, {1, 0, 1}), found.error_bound);
  EXPECT_THAT(error_of([&] { approximate(line, 2, 0.05); }), HasSubstr("81 points"));
  EXPECT_THAT(error_of([&] { approximate(line, 1, 0.25); }), HasSubstr("slope"));
}

TEST(Approximation, RefusesWhatItCannotKeep) {
  EXPECT_THAT(error_of([] { approximate(ripple, {3, 0, 1}, 2, 1e-300); }), HasSubstr("weights"));
  EXPECT_THAT(error_of([] {
                approximate(ripple, {1, 1e6, 1e6 + 1}, 2, 0.1);
              }),
              HasSubstr("float32"));
  EXPECT_THAT(error_of([] { approximate([](auto) { return 1e9; }, {}, 1, 0.1); }),
              HasSubstr("float32"));
  EXPECT_THAT(error_of([] { approximate([](auto) { return NAN; }, {}, 1, 0.1); }),
              HasSubstr("nan"));
}

TEST(MostRegions, AttainsTheBoundOnALine) {
  Samples<float> points = grid_points({1, -2, 3}, 2003);
  points.steps = 5;
  const Samples<float> raster = run(most_regions(1, 3, 5).network, points);
  std::set<std::vector<float>> patterns;
  for (std::size_t n = 0; n < raster.count; ++n) patterns.insert(raster.slice(n, 1).values);
  EXPECT_EQ(patterns.size(), 1 + 3 * 15);
}

TEST(Unrolled, IsAnOracleForTheFloatSimulator) {
  constexpr std::size_t steps = 6;
  double spikes = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    auto [network, sequence] = testing::random_network(seed);
    for (FloatPopulation& population : network.populations) {
      if (!population.firing) continue;
      population.firing->reset =
          std::array{Reset::subtract, Reset::subtract_delayed, Reset::none}[seed % 3];
      population.firing->comparison = Comparison::ge;
      population.firing->message = Message::spike;
    }
    auto input = Samples<float>::zeros(sequence.count, 1, sequence.width, true);
    for (std::size_t n = 0; n < input.count; ++n)
      std::ranges::copy(sequence.at(n, 0), input.at(n, 0).begin());
    const std::vector<float> expected = run(unrolled(network, steps).network, input).values;
    input.steps = steps;
    EXPECT_THAT(run(network, input).values,
                ::testing::Pointwise(::testing::FloatNear(1e-3F), expected))
        << "seed " << seed;
    spikes += static_cast<double>(std::ranges::count(expected, 1.0F));
  }
  EXPECT_GT(spikes, 1000);
}

TEST(RasterDecoder, FollowsDefinition22) {
  const Samples<float> raster{1, 3, 2, false, {0, 0, 1, 0, 1, 0}};
  EXPECT_THAT(decode(RasterDecoder{}, raster).values, ElementsAre(2, 0));
  EXPECT_THAT(decode({.time_weights = {1, 2, 4}, .weights = {3, 9}, .bias = {0.5}}, raster).values,
              ElementsAre(3 * 6 + 0.5 * 7));
  EXPECT_THAT(decode({.first_spike_values = {9, 8, 7, -1}, .bias = {0, 3}}, raster).values,
              ElementsAre(8, 2));
  // With a decay of 1/2, the readout's potentials are 0, 1 and 3/2.
  EXPECT_FLOAT_EQ(decode({.time_weights = mean_potential_weights(0.5, 3)}, raster).values[0],
                  2.5F / 3);
  EXPECT_THAT(error_of([&] { decode({.weights = {1, 2, 3}}, raster); }), HasSubstr("column"));
}

}  // namespace
}  // namespace lifc::construct
