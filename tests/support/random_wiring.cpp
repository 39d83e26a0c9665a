#include "tests/support/random_wiring.h"

#include <algorithm>
#include <array>

#include "runtime/base/random.h"

namespace lifc::testing {
namespace {

using Integers = std::vector<std::int32_t>;
using Synapses = Weights<std::int16_t>;

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  RandomCase generate() {
    program_.steps = count(1, 9);
    const std::size_t side = count(2, 5);
    const Image input{from_input(), count(1, 2), side};
    program_.inputs = {{.shape = {input.size()},
                        .max = random_.chance(0.5) ? 3 : 255,
                        .constant = random_.chance(0.5)}};
    constexpr std::array<std::size_t, 7> widths{4, 8, 12, 32, 40, 64, 70};
    const std::size_t channels = widths.at(count(0, widths.size() - 1));
    Image image = convolve(input, channels, random_.chance(0.4));
    if (!program_.populations[0].firing) image = convolve(image, channels, false);
    for (std::size_t parts = count(1, 3); parts > 0; --parts) {
      image = random_.chance(0.5) ? add_up(image) : pool(image);
      if (random_.chance(0.6)) image = convolve(image, channels, false);
    }
    delay(random_.chance(0.3) ? input : image);
    const std::size_t last = program_.populations.size() - 1;
    program_.taps.push_back(whole_tap("out", last, program_.populations[last].size, true));
    program_.outputs = {Output{}};

    const Input& levels = program_.inputs[0];
    auto samples =
        Samples<std::int32_t>::zeros(2, program_.most_steps(), input.size(), levels.constant);
    const double density = random_.real(0, 1);
    for (std::int32_t& value : samples.values)
      value = random_.chance(density) ? small(0, levels.max) : 0;
    return {program_, samples};
  }

 private:
  struct Image {
    std::size_t source;
    std::size_t channels;
    std::size_t side;

    std::size_t size() const { return channels * side * side; }
  };

  int small(int low, int high) { return static_cast<int>(random_.integer(low, high)); }
  std::size_t count(std::size_t low, std::size_t high) {
    return low + random_.bits() % (high - low + 1);
  }

  Population& add_neurons(std::size_t size, std::int32_t threshold) {
    const Integers zeros(size);
    Population population{
        .name = std::to_string(program_.populations.size()),
        .size = size,
        .voltage = {.keep = zeros, .initial = zeros},
        .voltage_bias = zeros,
        .firing = Firing{.threshold = Integers(size, threshold), .reset_value = zeros}};
    if (random_.chance(0.3)) population.current = Stage{.keep = zeros, .initial = zeros};
    if (random_.chance(0.1)) population.voltage.bounds.max = threshold + small(1, threshold);
    return program_.populations.emplace_back(std::move(population));
  }

  void connect(std::size_t source, Synapses weights, int shift = 0, std::size_t lag = 0) {
    const std::size_t target = program_.populations.size() - 1;
    // Each starts a step after the one before it.
    program_.populations[target].start_step = target;
    program_.projections.push_back({"w", source, target,
                                    target - (is_input(source) ? 0 : source) + lag, shift, 16,
                                    std::move(weights)});
  }

  Image convolve(Image from, std::size_t channels, bool relays) {
    const std::size_t kernel = count(1, 3);
    const ConvAxis axis{from.side, from.side, kernel, 1, 1, kernel / 2};
    ConvWeights<std::int16_t> conv{{from.channels, channels, 1, axis, axis}};
    const int reach = random_.chance(0.5) ? 127 : 32767;
    conv.values.resize(channels * conv.geometry.kernel_size());
    for (std::int16_t& weight : conv.values)
      weight = static_cast<std::int16_t>(small(-reach, reach));
    Population& population = add_neurons(conv.geometry.targets(), reach * small(1, 6));
    if (relays) {
      population.firing.reset();
      population.voltage.bounds = {.min = 0, .max = random_.chance(0.5) ? 3 : 30'000};
    } else {
      population.voltage.keep.assign(population.size, random_.chance(0.5) ? 2048 : small(0, 4096));
      for (std::size_t i = 0; i < population.size; ++i)
        population.firing->threshold[i] += static_cast<std::int32_t>(i / (from.side * from.side));
    }
    connect(from.source, conv);
    return {program_.populations.size() - 1, channels, from.side};
  }

  /// Returns neurons that a spike raises by 64, and that may keep a trace or too much of it.
  Population& add_detectors(std::size_t size) {
    Population& population = add_neurons(size, 40);
    if (random_.chance(0.4)) population.voltage.keep.assign(size, random_.chance(0.7) ? 1 : 3000);
    if (random_.chance(0.1)) population.voltage_bias[count(0, size - 1)] = small(-64, 64);
    return population;
  }

  Image pool(Image from) {
    const ConvAxis axis{from.side, (from.side + 1) / 2, count(2, 3), 2, 1, count(0, 1)};
    const ConvGeometry g{from.channels, from.channels, from.channels, axis, axis};
    add_detectors(g.targets());
    connect(from.source,
            ConvWeights<std::int16_t>{
                g, std::vector<std::int16_t>(g.out_channels * g.kernel_size(), 16)},
            2);
    return {program_.populations.size() - 1, from.channels, axis.output};
  }

  Image add_up(Image from) {
    const std::array parts{from.source, convolve(from, from.channels, false).source};
    const std::size_t terms = count(2, 6);
    const std::size_t copies = from.channels < 40 && random_.chance(0.4) ? 2 : 1;
    Population& population = add_detectors(copies * from.size());
    SparseWeights<std::int16_t> ones{population.size, from.size(), {0}};
    for (std::size_t i = 0; i < population.size; ++i, ones.end_row()) {
      ones.add(i % from.size(), 64);
      if (i >= from.size()) population.voltage_bias[i] -= 64;
    }
    if (copies == 1) {
      Firing& firing = population.firing.value();
      firing = {Integers(population.size, 61),
                Comparison::ge,
                Reset::none,
                firing.reset_value,
                Message::count,
                small(2, static_cast<int>(terms))};
    }
    for (std::size_t k = 0; k < terms; ++k) connect(parts.at(k % 2), ones, 0, k / 2);
    return {program_.populations.size() - 1, copies * from.channels, from.side};
  }

  void delay(Image from) {
    const std::size_t size = count(1, 40);
    add_neurons(size, small(20, 300)).voltage.keep.assign(size, 3000);
    std::vector<SparseWeights<std::int16_t>> parts(count(2, 6), {size, from.size(), {0}});
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = i % 3; j < from.size(); j += count(1, 9))
        parts[count(0, parts.size() - 1)].add(j, static_cast<std::int16_t>(small(-99, 99)));
      for (auto& part : parts) part.end_row();
    }
    const std::size_t shortest = count(0, 2);
    for (std::size_t k = 0; k < parts.size(); ++k)
      connect(from.source, parts[k], small(random_.chance(0.05) ? -1 : 0, 2), shortest + k);
  }

  Random random_;
  Program program_;
};

}  // namespace

RandomCase random_wired_case(std::uint64_t seed) { return Generator(seed).generate(); }

}  // namespace lifc::testing
