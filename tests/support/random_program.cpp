#include "tests/support/random_program.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <string>

#include "runtime/base/random.h"

namespace lifc::testing {
namespace {

constexpr std::int64_t lowest = std::numeric_limits<std::int32_t>::min();
constexpr std::int64_t highest = std::numeric_limits<std::int32_t>::max();
constexpr std::array tempers{Temper::calm, Temper::tight, Temper::large, Temper::extreme};

/// Channels, rows and columns. Every layer has all three, so that any two can be convolved.
using Shape = std::array<std::size_t, 3>;

std::size_t size_of(const Shape& shape) { return shape[0] * shape[1] * shape[2]; }

class Generator {
 public:
  Generator(std::uint64_t seed, Temper temper, bool layered)
      : random_(seed), temper_(temper), layered_(layered) {}

  RandomCase generate() {
    program_.steps = count(1, layered(0.08) ? 70 : 12);
    add_input();
    const std::size_t populations = count(1, 4);
    for (std::size_t p = 0; p < populations; ++p) add_population();
    for (std::size_t target = 0; target < populations; ++target) {
      add_projection(target == 0 ? from_input() : target - 1, target);
      while (layered(0.3)) add_projection(target, target);
      while (random_.chance(layered_ ? 0.2 : 0.5)) {
        add_projection(random_.chance(0.25) ? from_input() : count(0, populations - 1), target);
      }
    }
    for (std::size_t p = 0; p < populations; ++p) go_beyond_lif(program_.populations[p], units_[p]);
    const Population& last = program_.populations.back();
    program_.taps.push_back(whole_tap("out", populations - 1, last.size, last.firing.has_value()));
    program_.outputs = {{0, last.firing ? Decoder::count : Decoder::potential}};
    return {program_, samples()};
  }

 private:
  bool extreme() const { return temper_ == Temper::extreme; }

  /// Draws nothing unless the program is layered.
  bool layered(double probability) { return layered_ && random_.chance(probability); }

  std::size_t count(std::size_t low, std::size_t high) {
    return low + random_.bits() % (high - low + 1);
  }

  int small(int low, int high) { return static_cast<int>(random_.integer(low, high)); }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[count(0, choices.size() - 1)];
  }

  /// Returns a value in [low, high], cut to 32 bits. An extreme one has any order of magnitude.
  std::int32_t value(std::int64_t low, std::int64_t high) {
    low = std::clamp(low, lowest, highest);
    high = std::clamp(high, low, highest);
    std::int64_t result = random_.integer(low, high);
    if (extreme()) {
      result = random_.chance(0.2) ? pick({low, low + 1, high - 1, high}) : result >> small(0, 31);
    }
    return static_cast<std::int32_t>(std::clamp(result, low, high));
  }

  /// Returns a value per neuron; sometimes all are the same.
  std::vector<std::int32_t> values(std::size_t size, std::int64_t low, std::int64_t high) {
    std::vector<std::int32_t> result(size, value(low, high));
    if (random_.chance(0.6)) std::ranges::generate(result, [&] { return value(low, high); });
    return result;
  }

  std::vector<std::int32_t> around_zero(std::size_t size, std::int64_t reach) {
    return extreme() && random_.chance(0.4) ? values(size, lowest, highest)
                                            : values(size, -reach, reach);
  }

  Shape shape() {
    if (layered(0.55)) return {pick<std::size_t>({8, 8, 16, 24}), count(1, 3), count(1, 4)};
    if (!shapes_.empty() && random_.chance(0.3)) return shapes_.back();
    if (random_.chance(0.06)) return {count(120, 180), 1, 1};
    return {pick<std::size_t>({1, 2, 3, 4, 6, 9}), count(1, 3), count(1, 5)};
  }

  void add_input() {
    input_shape_ = shape();
    Input& input = program_.inputs.emplace_back();
    input.shape.assign(input_shape_.begin(), input_shape_.end());
    input.constant = random_.chance(0.5);
    input.max = pick({1, 1, 255, 32767, 32768, 1 << 20});
    input.min = pick({0, 0, -input.max, -input.max - 1});
    if (layered(0.5)) {
      input.min = 0;
      input.max = pick({1, 200, 255});
    }
    if (extreme() && random_.chance(0.4)) {
      input.min = value(lowest, 0);
      input.max = value(0, highest);
    }
  }

  /// `unit` is the size of a typical value.
  Bounds bounds(std::int64_t unit) {
    Bounds result{.overflow = pick({Overflow::saturate, Overflow::wrap, Overflow::keep})};
    result.register_bits = 32;
    if (random_.chance(0.35)) result = Bounds{};
    if (temper_ == Temper::tight && random_.chance(0.6)) {
      result.min = value(-2 * unit, 0);
      result.max = value(unit / 2, 3 * unit);
    } else if (extreme() && random_.chance(0.6)) {
      result.min = value(lowest, 0);
      result.max = value(0, highest);
    } else if (temper_ == Temper::calm && random_.chance(0.5)) {
      result.max = (1 << 23) - 1;
      result.min = -result.max - 1;
    }
    return result;
  }

  Stage stage(std::size_t size, std::int64_t unit) {
    Stage result;
    result.decay_bits = random_.chance(extreme() ? 0.5 : 0.1) ? small(0, 30) : pick({12, 15, 16});
    const std::int32_t one = 1 << result.decay_bits;
    result.keep = values(size, 0, one);
    if (random_.chance(0.3)) result.keep.assign(size, pick({0, 1, one / 2, one}));
    result.rounding = pick({Rounding::toward_zero, Rounding::nearest});
    result.bounds = bounds(unit);
    result.initial = around_zero(size, random_.chance(0.5) ? unit : 0);
    return result;
  }

  Firing firing(std::size_t size, std::int64_t unit) {
    Firing result;
    result.comparison = pick({Comparison::gt, Comparison::ge});
    result.reset = pick({Reset::subtract, Reset::subtract_delayed, Reset::subtract_no_delay,
                         Reset::zero, Reset::none});
    result.message = random_.chance(0.25) ? Message::count : Message::spike;
    result.threshold = extreme() ? values(size, 1, highest) : values(size, unit / 2, unit);
    if (result.message == Message::spike && temper_ != Temper::calm && random_.chance(0.15)) {
      result.threshold = around_zero(size, unit);
    }
    result.reset_value = around_zero(size, random_.chance(0.5) ? unit : 0);
    return result;
  }

  void add_population() {
    shapes_.push_back(shape());
    Population population{.name = "p" + std::to_string(program_.populations.size()),
                          .size = size_of(shapes_.back())};
    const std::size_t size = population.size;
    // With a small unit, potentials often equal a threshold or a bound.
    const int unit_bits = temper_ == Temper::large ? small(27, 31) : pick({2, 4, 10, 17});
    const std::int64_t unit = std::int64_t{1} << unit_bits;
    population.drive_shift = random_.chance(0.5) ? 0 : small(0, extreme() ? 16 : unit_bits / 2);
    const std::int64_t drive_unit = std::max<std::int64_t>(unit >> population.drive_shift, 1);
    drive_units_.push_back(drive_unit);
    units_.push_back(unit);

    population.start_step = count(0, 3);
    for (std::size_t step = count(0, 1); random_.chance(0.55); step += count(1, 4)) {
      population.biases.push_back({step, around_zero(size, drive_unit / 2)});
    }
    population.drive_bounds = bounds(drive_unit);
    if (random_.chance(0.5)) population.current = stage(size, unit);
    population.voltage = stage(size, unit);
    population.voltage_bias = around_zero(size, random_.chance(0.5) ? unit / 4 : 0);
    if (random_.chance(0.2)) {
      const std::size_t period = count(1, 6);
      population.clearing = Clearing{period, count(0, period - 1)};
    }
    if (random_.chance(0.75)) {
      population.firing = firing(size, unit);
    } else if (temper_ != Temper::calm && random_.chance(0.4)) {
      population.voltage.bounds = {.min = 0, .max = pick({1, 32767, 1 << 20})};
    }
    program_.populations.push_back(std::move(population));
  }

  void go_beyond_lif(Population& population, std::int64_t unit) {
    if (!random_.chance(0.25)) return;
    const std::size_t size = population.size;
    if (random_.chance(0.4)) population.floor = around_zero(size, random_.chance(0.7) ? unit : 0);
    auto& firing = population.firing;
    if (!firing) {
      if (size % 2 == 0)
        population.delta = {static_cast<std::int32_t>(unit / 8), static_cast<int>(size % 3),
                            size % 4 == 0};
      return;
    }
    if (firing->message == Message::count && random_.chance(0.7)) firing->max_spikes = small(1, 3);
    if (random_.chance(0.3)) firing->reset = Reset::zero_delayed;
    if (firing->message == Message::count || random_.chance(0.5)) return;
    firing->reset = Reset::none;
    population.adaptation = {{}, around_zero(size, unit)};
    for (int k = 0; k < 24; ++k) {
      if (random_.chance(0.6)) continue;
      const auto from = static_cast<TermSource>(k % 4);
      const std::int64_t reach = extreme() ? max_factor : 1 << (factor_bits - 1);
      population.adaptation->terms.push_back(
          {static_cast<TermTarget>(k / 4 % 3), from, k >= 12,
           from == TermSource::one ? around_zero(size, unit / 2) : values(size, -reach, reach)});
    }
  }

  ConvAxis axis(std::size_t input, std::size_t output) {
    return {input,      output, count(1, 4), count(1, 3), random_.chance(0.6) ? 1 : count(2, 4),
            count(0, 3)};
  }

  /// Returns weights with the right number of values, all zero.
  Weights<std::int16_t> connect(const Shape& from, const Shape& to) {
    const std::size_t sources = size_of(from);
    const std::size_t targets = size_of(to);
    if (sources == targets && random_.chance(0.5)) {
      std::vector<std::int16_t> present(targets);
      std::ranges::generate(present, [&] { return std::int16_t{random_.chance(0.9)}; });
      return diagonal(present);
    }
    if ((from[0] * to[0] < 600 && layered(0.4)) ||
        (from[0] * to[0] < 200 && random_.chance(0.35))) {
      ConvGeometry geometry{from[0], to[0], count(1, std::min(from[0], to[0])),
                            axis(from[1], to[1]), axis(from[2], to[2])};
      if (layered(0.8)) geometry.groups = 1;
      while (from[0] % geometry.groups != 0 || to[0] % geometry.groups != 0) --geometry.groups;
      return ConvWeights<std::int16_t>{geometry,
                                       std::vector<std::int16_t>(to[0] * geometry.kernel_size())};
    }
    DenseWeights<std::int16_t> dense{targets, sources,
                                     std::vector<std::int16_t>(targets * sources)};
    if (random_.chance(0.6)) return dense;
    const double density = pick({0.0, 0.05, 0.1, 0.5});
    std::ranges::generate(dense.values, [&] { return std::int16_t{random_.chance(density)}; });
    return to_sparse<std::int16_t>(dense);
  }

  double typical_message(std::size_t source) const {
    if (is_input(source)) return std::max(program_.inputs[0].max, 1);
    return program_.populations[source].firing ? 1 : static_cast<double>(units_[source]);
  }

  void add_projection(std::size_t source, std::size_t target) {
    const bool reads_input = is_input(source);
    Projection projection{.name = "w" + std::to_string(program_.projections.size()),
                          .source = source,
                          .target = target};
    const std::int64_t least = reads_input || source < target ? 0 : 1;
    const std::int64_t lag = least + (random_.chance(0.7) ? 0 : pick({1, 2, 3, 4, 11, 40}));
    projection.delay_steps =
        static_cast<std::size_t>(std::max(lag - lag_steps(program_, projection), least));

    projection.weights = connect(reads_input ? input_shape_ : shapes_[source], shapes_[target]);
    projection.weight_bits = layered(0.5) ? 8 : pick({2, 8, 9, 12, 16});
    const std::int32_t reach = 1 << (projection.weight_bits - 1);
    std::vector<std::int16_t>& weights = stored_values(projection.weights);
    std::ranges::generate(weights,
                          [&] { return static_cast<std::int16_t>(value(-reach, reach - 1)); });
    if (random_.chance(0.3)) {
      const int dropped_bits = small(1, projection.weight_bits - 1);
      for (std::int16_t& weight : weights) weight &= -(1 << dropped_bits);
    }
    // Equal weights never cancel, so they take a kernel's partial sums to their limits.
    if (temper_ != Temper::calm && random_.chance(0.15)) {
      std::ranges::fill(weights, static_cast<std::int16_t>(pick({-reach, reach - 1})));
    }

    const double fan_in = 1 + static_cast<double>(weights.size()) /
                                  static_cast<double>(program_.populations[target].size);
    const double typical_sum = 0.3 * reach * typical_message(source) * std::sqrt(fan_in);
    const int fitting = std::ilogb(static_cast<double>(drive_units_[target]) / typical_sum);
    projection.shift = extreme() && random_.chance(0.6) ? pick({-31, 0, 24, small(-31, 24)})
                                                        : std::clamp(fitting, -31, 24);
    program_.projections.push_back(std::move(projection));
  }

  Samples<std::int32_t> samples() {
    const Input& input = program_.inputs[0];
    const std::size_t samples = random_.chance(0.04) ? count(17, 20) : count(1, 3);
    const bool constant = random_.chance(input.constant ? 0.8 : 0.2);
    auto result =
        Samples<std::int32_t>::zeros(samples, program_.most_steps(), input.size(), constant);
    const double density = pick({0.05, 0.5, 0.5, 1.0});
    const bool saturated = random_.chance(0.15);
    for (std::int32_t& entry : result.values) {
      if (!random_.chance(density)) continue;
      entry = saturated ? input.max : value(input.min, input.max);
    }
    return result;
  }

  Random random_;
  Temper temper_;
  bool layered_;
  Program program_;
  Shape input_shape_{};
  // One entry per population.
  std::vector<Shape> shapes_;
  std::vector<std::int64_t> units_;
  std::vector<std::int64_t> drive_units_;
};

}  // namespace

RandomCase random_case(std::uint64_t seed, Temper temper) {
  return Generator(seed, temper, false).generate();
}

RandomCase random_case(std::uint64_t seed) {
  return random_case(seed, tempers[seed % tempers.size()]);
}

RandomCase random_layered_case(std::uint64_t seed) {
  return Generator(seed, tempers[seed % tempers.size()], true).generate();
}

}  // namespace lifc::testing
