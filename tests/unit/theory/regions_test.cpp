#include "models/theory/regions.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <set>

#include "models/nir/model.h"
#include "models/simulate/simulate.h"
#include "models/theory/neuron.h"
#include "models/theory/spiking_bound.h"
#include "models/theory/subdivide.h"
#include "runtime/base/interrupt.h"
#include "runtime/base/interrupt_scope.h"
#include "runtime/base/random.h"
#include "tests/support/errors.h"
#include "tests/support/random_network.h"
#include "tests/unit/theory/golden.h"

namespace lifc::theory {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;

std::vector<std::size_t> counts(const Partition& partition,
                                std::size_t RegionCount::*which = &RegionCount::regions) {
  std::vector<std::size_t> result;
  result.reserve(partition.layers.size());
  for (const LayerRegions& layer : partition.layers) result.push_back(layer.count.*which);
  return result;
}

/// Counts the points in which three or more lines meet.
std::size_t multiple_points(const std::vector<Line>& lines) {
  std::map<std::pair<Rational, Rational>, std::size_t> pairs;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const Line& p = lines[i];
      const Line& q = lines[j];
      const Rational w(p[0] * q[1] - p[1] * q[0]);
      if (w != 0) ++pairs[{(p[1] * q[2] - p[2] * q[1]) / w, (p[2] * q[0] - p[0] * q[2]) / w}];
    }
  }
  return std::ranges::count_if(pairs, [](const auto& entry) { return entry.second > 1; });
}

/// Appends a layer of the paper's neurons, and makes it the output.
FloatPopulation& add_layer(Network& network, const std::vector<float>& weights,
                           const std::vector<float>& biases, float beta = 1) {
  const std::size_t size = biases.size();
  const std::size_t index = network.populations.size();
  if (index == 0) network.inputs = {{{2}}};
  FloatPopulation layer = junction("layer" + std::to_string(index), size);
  layer.voltage.keep.assign(size, beta);
  layer.firing = {std::vector(size, 1.0F), Comparison::ge, Reset::subtract,
                  std::vector(size, 0.0F)};
  add_bias(layer, 0, biases);
  network.projections.push_back({layer.name, index == 0 ? from_input() : index - 1, index, 0,
                                 DenseWeights<float>{size, weights.size() / size, weights}});
  network.taps = {whole_tap(layer.name, index, size, true)};
  network.outputs = {Output{}};
  return network.populations.emplace_back(layer);
}

std::vector<float> random_values(Random& random, std::size_t count, bool coarse = false) {
  std::vector<float> values(count);
  for (float& value : values)
    value = static_cast<float>(coarse ? random.integer(-2, 2) / 2.0 : random.real(-1, 1));
  return values;
}

TEST(Regions, MatchTheGoldenArrangements) {
  for (const auto& entry : testing::golden("regions_2d")) {
    const std::string file = entry["file"];
    SCOPED_TRACE(file);
    const Model model = read_model(
        testing::theory_data() / file,
        {.dt = entry["dt"].get<double>(), .reset = Reset::subtract, .comparison = Comparison::ge});
    const Partition found = count_regions(model.network, {entry["steps"].get<std::size_t>()});
    EXPECT_EQ(nlohmann::json(counts(found)), entry["regions_per_layer"]);
    EXPECT_EQ(nlohmann::json(counts(found, &RegionCount::with_boundaries)),
              entry["regions_with_boundaries"]);
    EXPECT_EQ(found.lines.size(), entry["distinct_lines"]);
    EXPECT_EQ(multiple_points(found.lines), entry["multiple_points"]);
  }
}

TEST(Regions, OfRandomNetworksNeverExceedTheBound) {
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    Random random(seed);
    const auto width = static_cast<std::size_t>(random.integer(1, 4));
    const auto steps = static_cast<std::size_t>(random.integer(1, 4));
    const bool coarse = seed % 2 == 0;
    const Reset reset = std::array{Reset::subtract, Reset::subtract_delayed, Reset::zero}[seed % 3];
    const auto beta = static_cast<float>(coarse ? 1 : random.real());
    Network network;
    const std::vector<float> weights = random_values(random, 2 * width, coarse);
    FloatPopulation& first =
        add_layer(network, weights, random_values(random, width, coarse), beta);
    first.firing->reset = reset;
    first.voltage.initial = random_values(random, width, coarse);
    const std::vector<float> starts = first.voltage.initial;
    add_layer(network, random_values(random, 3 * width, coarse), {0.5, 0.25, 0.75});
    const Partition found = count_regions(network, {steps});
    const RegionCount& count = found.layers[0].count;
    EXPECT_LE(count.with_boundaries, spiking_bound(2, width, steps)) << seed;
    EXPECT_LE(found.layers[1].count.regions, count.regions) << seed;
    EXPECT_LE(found.constant.value().regions, found.layers[1].count.regions) << seed;
    if (coarse) continue;
    // In general position, every two families cross in all their pairs of lines.
    std::size_t lines = 0;
    std::size_t crossings = 0;
    for (const float start : starts) {
      const std::size_t family = breakpoints({beta, 1, start, reset}, steps).drives.size();
      crossings += family * lines;
      lines += family;
    }
    EXPECT_EQ(count.regions, 1 + lines + crossings) << seed;
  }
}

/// Counts a layer's patterns by trying every crossing of its lines, and points just beside it:
/// along each pair of lines, and between them.
std::size_t patterns_near_crossings(const std::vector<float>& weights,
                                    const std::vector<float>& biases,
                                    const std::vector<Rational>& drives) {
  std::vector<std::array<Rational, 3>> lines{{1, 0, 0}, {0, 1, 0}};
  for (std::size_t i = 0; i < biases.size(); ++i) {
    for (const Rational& drive : drives)
      lines.push_back({weights[2 * i], weights[2 * i + 1], biases[i] - drive});
  }
  std::set<std::vector<std::ptrdiff_t>> patterns;
  const auto visit = [&](const Rational& x, const Rational& y) {
    std::vector<std::ptrdiff_t> pattern;
    for (std::size_t i = 0; i < biases.size(); ++i) {
      const Rational drive = weights[2 * i] * x + weights[2 * i + 1] * y + biases[i];
      pattern.push_back(std::ranges::upper_bound(drives, drive) - drives.begin());
    }
    patterns.insert(pattern);
  };
  for (std::size_t i = 0; i < lines.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const auto& p = lines[i];
      const auto& q = lines[j];
      const Rational w = p[0] * q[1] - p[1] * q[0];
      for (int k = 0; k < 9 && w != 0; ++k) {
        const Rational first = p[2] + Rational(k % 3 - 1) / 100'000;
        const Rational second = q[2] + Rational(k / 3 - 1) / 100'000;
        visit((p[1] * second - first * q[1]) / w, (first * q[0] - p[0] * second) / w);
      }
    }
  }
  return patterns.size();
}

TEST(Regions, OnBoundariesMatchASearchOfDegenerateArrangements) {
  std::size_t with_extra_patterns = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const std::size_t steps = 1 + seed % 3;
    const std::vector<float> weights = random_values(random, 8, true);
    const std::vector<float> biases = random_values(random, 4, true);
    Network network;
    add_layer(network, weights, biases);
    const RegionCount whole = count_regions(network, {steps}).layers[0].count;
    const RegionCount boxed =
        count_regions(network, {.steps = steps, .box = Box{-99, 98, -97, 96}}).layers[0].count;
    EXPECT_EQ(whole.with_boundaries,
              patterns_near_crossings(weights, biases, breakpoints({}, steps).drives))
        << seed;
    EXPECT_EQ(boxed.with_boundaries, whole.with_boundaries) << seed;
    EXPECT_EQ(boxed.regions, whole.regions) << seed;
    with_extra_patterns += whole.with_boundaries > whole.regions ? 1 : 0;
  }
  EXPECT_GT(with_extra_patterns, 0);
}

TEST(Regions, InABoxCountItsBorderApart) {
  Network network;
  add_layer(network, {1, 0, 0, 1}, {1, 1});  // The lines are the axes.
  const Partition whole = count_regions(network, {});
  EXPECT_THAT(counts(whole), ElementsAre(4));
  EXPECT_EQ(whole.lines.size(), 2);
  const RegionOptions corner{.box = Box{-1, 0, -1, 0}};
  EXPECT_THAT(counts(count_regions(network, corner)), ElementsAre(1));
  EXPECT_THAT(counts(count_regions(network, corner), &RegionCount::with_boundaries),
              ElementsAre(4));
  network.populations[0].firing->comparison = Comparison::gt;
  EXPECT_THAT(counts(count_regions(network, corner), &RegionCount::with_boundaries),
              ElementsAre(1));
}

TEST(Regions, IncludeSliversThatDoublesCannotSee) {
  Network network;
  add_layer(network, {1, 0, 1, 0}, {0, 1e-30F});
  EXPECT_THAT(counts(count_regions(network, {})), ElementsAre(3));
  add_layer(network, {-1e-30F, 1}, {0});  // Fires on the sliver alone.
  EXPECT_THAT(counts(count_regions(network, {})), ElementsAre(3, 2));
}

TEST(Regions, OfConstantOutputFollowTheDecoder) {
  Network network;
  add_layer(network, {1, 0}, {0});
  const auto constant = [&](Decoder decoder) {
    network.outputs[0].decoder = decoder;
    const auto found = count_regions(network, {6}).constant;
    return found ? found->regions : 0;
  };
  EXPECT_EQ(constant(Decoder::none), 13);
  EXPECT_EQ(constant(Decoder::count), 7);
  EXPECT_EQ(constant(Decoder::first_spike), 7);
  EXPECT_EQ(constant(Decoder::potential), 0);
  add_layer(network, {1}, {0}, 0).firing.reset();  // Its potentials are the spikes.
  network.taps[0].spiking = false;
  EXPECT_EQ(constant(Decoder::potential), 7);
  EXPECT_EQ(constant(Decoder::none), 13);
}

TEST(Regions, RefuseWhatCannotBeCounted) {
  Network network;
  FloatPopulation& layer = add_layer(network, {1, 0}, {0});
  const auto refusal = [&](const RegionOptions& options) {
    return error_of([&] { count_regions(network, options); });
  };
  EXPECT_THAT(refusal({.steps = 6, .max_lines = 11}), HasSubstr("more than 11 lines"));
  EXPECT_EQ(refusal({.steps = 6, .max_lines = 12}), "no error");
  EXPECT_THAT(refusal({.plane = {{0, 0}, {1, 2}, {2, 4}}}), HasSubstr("one line"));
  EXPECT_THAT(refusal({.box = Box{0, 0, 0, 1}}), HasSubstr("empty"));
  layer.firing->message = Message::count;
  EXPECT_THAT(refusal({}), HasSubstr("infinitely many"));
  EXPECT_THAT(counts(count_regions(network, {.box = Box{-1, 3.5, 0, 1}})), ElementsAre(4));
  InterruptScope scope([] { return true; });
  ASSERT_TRUE(scope.poll());
  EXPECT_THROW(count_regions(network, {.box = Box{0, 1, 0, 1}}), Interrupted);
}

/// Compares the history with the float simulator's run at (x, y).
bool simulator_agrees(const FloatSimulator& simulator, const History& history, double x, double y) {
  const Plane& plane = history.plane();
  Samples<float> input{1, history.steps(), history.network().input_size(), history.frames() == 1};
  for (std::size_t i = 0; i < plane.origin.size(); ++i) {
    input.values.push_back(static_cast<float>((1 - x - y) * plane.origin[i] + x * plane.x_end[i] +
                                              y * plane.y_end[i]));
  }
  bool agrees = true;
  const auto simulate = simulator.observer(input, [&](const FloatStep& now) {
    if (!history.network().populations[now.population].firing) return;
    for (std::size_t i = 0; i < now.messages.size(); ++i)
      agrees = agrees && now.messages[i] == history.spikes({now.step, now.population, i});
  });
  simulate(0, 1);
  return agrees;
}

TEST(Regions, TileTheBoxAndAgreeWithTheSimulatorOnEveryKindOfNetwork) {
  std::size_t compared = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const auto [network, input] = testing::random_network(seed, 3);
    const std::size_t steps = std::min<std::size_t>(input.steps, 6);
    Random random(seed);
    const auto sample = [&, size = input.width * (seed % 2 == 0 ? 1 : steps)] {
      return random_values(random, size);
    };
    const Plane plane{sample(), sample(), sample()};
    const FloatSimulator simulator(network);
    History history(network, plane, steps);
    double total_area = 0;
    const auto check = [&](const Cell& cell) {
      double area = 0;
      std::array<double, 2> centre{};
      for (std::size_t i = 0; i < cell.size(); ++i) {
        const auto& p = cell[i].point->rounded;
        const auto& q = cell[(i + 1) % cell.size()].point->rounded;
        area += (p[0] * q[1] - p[1] * q[0]) / (2 * p[2] * q[2]);
        for (std::size_t k = 0; k < 2; ++k) centre[k] += p[k] / p[2] / cell.size();
      }
      total_area += area;
      if (area < 1e-5) return;  // Rounding may take the simulator out of a sliver.
      ++compared;
      EXPECT_TRUE(simulator_agrees(simulator, history, centre[0], centre[1])) << seed;
    };
    subdivide(history, cover(Box{0, 1, 0, 1}), {false, [](const Line&) {}, check});
    EXPECT_NEAR(total_area, 1, 1e-10) << seed;
  }
  EXPECT_GT(compared, 2000);
}

}  // namespace
}  // namespace lifc::theory
