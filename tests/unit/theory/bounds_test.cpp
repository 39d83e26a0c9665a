#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "compiler/tuning/compensation.h"
#include "models/theory/neuron.h"
#include "models/theory/relu_bound.h"
#include "models/theory/spiking_bound.h"
#include "runtime/base/random.h"
#include "tests/support/errors.h"
#include "tests/unit/theory/golden.h"

namespace lifc::theory {
namespace {

using testing::error_of;
using testing::golden;
using ::testing::HasSubstr;

constexpr std::array resets{Reset::subtract, Reset::subtract_delayed, Reset::subtract_no_delay,
                            Reset::zero, Reset::none};

Rational number(const std::string& text) { return parse_rational("x", text); }

Integer power(unsigned long base, std::size_t exponent) {
  Integer result;
  mpz_ui_pow_ui(result.get_mpz_t(), base, exponent);
  return result;
}

Matrix composed(const Decomposition& parts) {
  return product(product(parts.p, parts.j), parts.p_inverse);
}

TEST(Exact, ReadsDecimalsAndFractions) {
  EXPECT_EQ(number("0.9"), Rational(9, 10));
  EXPECT_EQ(number("010"), 10);
  EXPECT_EQ(number("-.5e-2"), Rational(-1, 200));
  EXPECT_EQ(number("+1.5/-6"), Rational(-1, 4));
  EXPECT_EQ(number("2.E3"), 2000);
  for (const char* text : {"", ".", "-", "1/0", "1/2/3", ".-5", "1 2", "nan", "0x1", "1e999999999"})
    EXPECT_THAT(error_of([&] { number(text); }), HasSubstr("x cannot be")) << text;
}

TEST(SpikingBound, MatchesTheGoldenValues) {
  for (const auto& entry : golden("snn_bound")) {
    EXPECT_EQ(spiking_bound(entry["inputs"], entry["width"], entry["steps"]).get_str(),
              entry["bound"]);
  }
  EXPECT_EQ(spiking_bound(5000, 3000, 4), power(11, 3000));
}

TEST(ReluBound, MatchesTheGoldenValues) {
  for (const auto& entry : golden("relu_bound")) {
    const std::vector<std::size_t> widths = entry["widths"];
    EXPECT_EQ(relu_bound(naive_collection, widths).get_str(), entry["naive"]);
    EXPECT_EQ(relu_bound(zaslavsky_collection, widths).get_str(), entry["zaslavsky"]);
    EXPECT_EQ(relu_bound(binomial_collection, widths).get_str(), entry["binomial"]);
  }
  EXPECT_EQ(relu_bound(binomial_collection, {2, 3, 1}), 14);
}

TEST(ReluBound, GivesTheMatricesOfExamples18And21And24) {
  EXPECT_EQ(connector_matrix(4, 2), (Matrix{{1, 0, 0, 0, 0}, {0, 1, 0, 0, 0}, {0, 0, 1, 1, 1}}));
  const Matrix diagonals{{1, 2}, {1, 3, 4}, {1, 4, 7, 8}, {1, 5, 11, 15, 16}};
  const std::vector<Matrix> binomial{
      {{1, 1}, {0, 1}},
      {{1, 0, 1}, {0, 3, 2}, {0, 0, 1}},
      {{1, 0, 0, 1}, {0, 4, 3, 3}, {0, 0, 4, 3}, {0, 0, 0, 1}},
      {{1, 0, 0, 0, 1}, {0, 5, 0, 4, 4}, {0, 0, 11, 6, 6}, {0, 0, 0, 5, 4}, {0, 0, 0, 0, 1}}};
  for (std::size_t n = 1; n <= 4; ++n) {
    Matrix diagonal(n + 1, std::vector<Rational>(n + 1));
    for (std::size_t i = 0; i <= n; ++i) diagonal[i][i] = diagonals[n - 1][i];
    EXPECT_EQ(bound_matrix(zaslavsky_collection, n), diagonal);
    EXPECT_EQ(bound_matrix(binomial_collection, n), binomial[n - 1]);
  }
}

TEST(ReluBound, GivesTheDecompositionsOfExamples25And26) {
  const std::vector<Matrix> p{
      {{1, 0}, {0, 1}},
      {{1, 0, 0}, {0, 1, -1}, {0, 0, 1}},
      {{1, 0, 0, 0}, {0, 3, 0, 0}, {0, 0, 1, -1}, {0, 0, 0, 1}},
      {{1, 0, 0, 0, 0}, {0, 4, 0, 0, 0}, {0, 0, 1, -1, 0}, {0, 0, 0, 1, -1}, {0, 0, 0, 0, 1}}};
  const std::vector<Matrix> j{
      {{1, 1}, {0, 1}},
      {{1, 0, 1}, {0, 3, 0}, {0, 0, 1}},
      {{1, 0, 0, 1}, {0, 4, 1, 0}, {0, 0, 4, 0}, {0, 0, 0, 1}},
      {{1, 0, 0, 0, 1}, {0, 5, 0, 1, 0}, {0, 0, 11, 0, 0}, {0, 0, 0, 5, 0}, {0, 0, 0, 0, 1}}};
  for (std::size_t n = 1; n <= 4; ++n) {
    EXPECT_EQ(binomial_decomposition(n).p, p[n - 1]);
    EXPECT_EQ(binomial_decomposition(n).j, j[n - 1]);
  }
  const Matrix cubed{
      {1, 0, 0, 0, 3}, {0, 125, 0, 75, 0}, {0, 0, 1331, 0, 0}, {0, 0, 0, 125, 0}, {0, 0, 0, 0, 1}};
  EXPECT_EQ(binomial_decomposition(4, 3).j, cubed);
  for (std::size_t n = 1; n <= 13; ++n) {
    const Matrix matrix = bound_matrix(binomial_collection, n);
    EXPECT_EQ(composed(binomial_decomposition(n)), matrix);
    EXPECT_EQ(composed(binomial_decomposition(n, 3)), product(product(matrix, matrix), matrix));
  }
}

TEST(ReluBound, GivesTheCorrectedTable3) {
  for (std::size_t layers = 1; layers <= 9; ++layers) {
    const Integer third = power(11, layers) + 4 * layers * power(5, layers - 1);
    const Histogram binomial{power(5, layers), power(11, layers), third, third + layers};
    const std::array<unsigned long, 4> zaslavsky{5, 11, 15, 16};
    for (std::size_t inputs = 1; inputs <= 4; ++inputs) {
      std::vector<std::size_t> widths(layers + 1, 4);
      widths[0] = inputs;
      EXPECT_EQ(relu_bound(zaslavsky_collection, widths), power(zaslavsky[inputs - 1], layers));
      EXPECT_EQ(relu_bound(binomial_collection, widths), binomial[inputs - 1]);
    }
  }
}

TEST(ReluBound, EqualsItsClosedForm) {
  for (const std::size_t n : {1, 2, 3, 8, 9, 1001}) {
    for (const std::size_t inputs : {std::size_t{1}, n / 2 + 1, n, n + 3}) {
      EXPECT_EQ(equal_width_bound(inputs, n, 1), relu_bound(binomial_collection, {inputs, n}));
      EXPECT_EQ(equal_width_bound(inputs, n, 3),
                relu_bound(binomial_collection, {inputs, n, n, n}));
    }
  }
}

TEST(ReluBound, TakesTheCallersCollection) {
  // Regions move to higher indices as l grows, so increments are negative too.
  const auto gamma = [](std::size_t l, std::size_t m) {
    Histogram histogram(m + 2);
    histogram[0] = m - l;
    histogram[l / 2] += 3;
    histogram[m + 1] = l * l;
    return histogram;
  };
  const Collection collection = collection_of(gamma);
  const std::vector<std::size_t> widths{5, 7, 3, 6};
  Matrix regions{{0}, {0}, {0}, {0}, {0}, {1}};
  for (std::size_t layer = 1; layer < widths.size(); ++layer) {
    const std::size_t m = widths[layer];
    Matrix clipped(m + 1, std::vector<Rational>(m + 1));
    for (std::size_t l = 0; l <= m; ++l) {
      for (std::size_t i = 0; i < m + 2; ++i) clipped[std::min(i, l)][l] += gamma(l, m)[i];
    }
    EXPECT_EQ(bound_matrix(collection, m), clipped);
    regions = product(clipped, product(connector_matrix(widths[layer - 1], m), regions));
  }
  EXPECT_EQ(relu_bound(collection, widths), product({{1, 1, 1, 1, 1, 1, 1}}, regions)[0][0]);

  const auto falling = [](std::size_t l, std::size_t) { return Histogram{l, 9 - l}; };
  EXPECT_THAT(error_of([&] { relu_bound(collection_of(falling), widths); }),
              HasSubstr("gamma(1, 7) breaks the bound condition"));
}

TEST(Neuron, MatchesTheGoldenTables) {
  for (const char* section : {"neuron", "neuron_other_resets"}) {
    for (const auto& entry : golden(section)) {
      std::string reset = entry.value("reset", "subtract");
      std::ranges::replace(reset, '_', '-');
      const Breakpoints table = breakpoints(
          {number(entry["beta"]), number(entry["theta"]), number(entry["u0"]), parse_reset(reset)},
          entry["steps"]);
      std::vector<std::string> drives;
      for (const Rational& drive : table.drives) drives.push_back(drive.get_str());
      EXPECT_EQ(drives, entry["breakpoints"].get<std::vector<std::string>>());
      EXPECT_EQ(table.trains, entry["trains"].get<std::vector<std::string>>());
      EXPECT_EQ(table.trains.size(), entry["intervals"]);
    }
  }
}

TEST(Neuron, AttainsItsBoundOnlyFromTheRightStart) {
  EXPECT_EQ(breakpoints({1, 1, {1, 25}}, 25).trains.size(), 326);
  EXPECT_EQ(breakpoints({{9, 10}}, 25).trains.size(), 201);
}

TEST(Neuron, ShiftsRepeatAsTheyConverge) {
  const Shifts found = shifts({}, {7, 10}, 100);
  for (const std::size_t step : {3, 6, 9}) EXPECT_EQ(found.values[step - 1], Rational(2, 3));
  EXPECT_EQ(found.values[99], Rational(7, 10));
  EXPECT_EQ(found.train.substr(0, 10), "0110110111");
}

TEST(Neuron, AgreesWithSingleRunsAndTheQuantizersTable) {
  constexpr std::size_t steps = 9;
  Random random(1);
  for (std::size_t trial = 0; trial < 100; ++trial) {
    const double beta = static_cast<double>(random.integer(0, 8)) / 8;
    const double start = static_cast<double>(2 * random.integer(-8, 16) + 1) / 16;
    const Neuron neuron{beta, 1, start, resets[trial % resets.size()]};
    const Breakpoints table = breakpoints(neuron, steps);
    const UnitTrains rounded = unit_trains(
        {.voltage_decay = beta, .initial_voltage = start, .reset = neuron.reset}, steps);
    ASSERT_EQ(rounded.breakpoints.size(), table.drives.size()) << trial;
    for (std::size_t i = 0; i < table.drives.size(); ++i) {
      const Rational& drive = table.drives[i];
      EXPECT_EQ(shifts(neuron, drive, steps).train, table.trains[i + 1]);
      EXPECT_EQ(shifts(neuron, drive - number("1e-40"), steps).train, table.trains[i]);
      EXPECT_NEAR(rounded.breakpoints[i], drive.get_d(), 1e-11);
      for (std::size_t t = 0; t < steps; ++t)
        EXPECT_EQ((rounded.trains[i + 1] >> t & 1U) != 0, table.trains[i + 1][t] == '1');
    }
  }
}

}  // namespace
}  // namespace lifc::theory
