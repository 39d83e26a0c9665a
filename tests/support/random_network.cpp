#include "tests/support/random_network.h"

#include <array>
#include <cmath>
#include <string>

#include "runtime/base/random.h"

namespace lifc::testing {
namespace {

struct Layer {
  std::size_t index = from_input();
  std::size_t channels = 1;
  std::size_t rows = 1;
  std::size_t columns = 1;

  std::size_t size() const { return channels * rows * columns; }
};

class Builder {
 public:
  explicit Builder(std::uint64_t seed) : random_(seed) {}

  RandomNetwork build(std::size_t samples) && {
    const Layer input{from_input(), pick(1, 2), pick(3, 6), pick(3, 6)};
    network_.inputs = {{{input.channels, input.rows, input.columns}}};
    std::vector<Layer> layers{input};
    for (std::size_t k = 0, depth = pick(1, 3); k < depth; ++k) {
      Layer source = layers.back();
      if (random_.chance(0.3)) source = add_layer(source);
      const Layer layer = add_layer(source);
      make_neurons(layer);
      if (k > 0 && random_.chance(0.25))
        connect(layers[k - 1], layer, matrix(layers[k - 1], layer, 0.5), pick(0, 1));
      if (network_.populations.back().firing && random_.chance(0.3)) {
        connect(layer, layer, matrix(layer, layer, 0.4), pick(1, 2));
      }
      layers.push_back(layer);
    }
    network_.outputs = {{network_.taps.size() - 1,
                         network_.taps.back().spiking ? Decoder::count : Decoder::potential}};

    const bool spikes = random_.chance(0.4);
    auto data =
        Samples<float>::zeros(samples, pick(5, 16), input.size(), !spikes && random_.chance(0.5));
    const double low = random_.chance(0.3) ? -0.5 : 0;
    for (float& value : data.values) value = spikes ? (random_.chance(0.4) ? 1 : 0) : real(low, 1);
    return {std::move(network_), std::move(data)};
  }

 private:
  std::size_t pick(std::int64_t low, std::int64_t high) {
    return static_cast<std::size_t>(random_.integer(low, high));
  }
  float real(double low, double high) { return static_cast<float>(random_.real(low, high)); }

  std::vector<float> values(std::size_t size, double low, double high) {
    std::vector<float> result(size);
    for (float& value : result) value = real(low, high);
    return result;
  }

  /// One value for all neurons, or now and then one of two for each.
  std::vector<float> parameter(std::size_t size, double low, double high) {
    const std::array choices{real(low, high), real(low, high)};
    std::vector<float> result(size, choices[0]);
    if (random_.chance(0.2)) {
      for (float& value : result) value = choices.at(pick(0, 1));
    }
    return result;
  }

  std::vector<float> weights(std::size_t count, std::size_t fan_in, double strength) {
    const double spread = strength / std::sqrt(static_cast<double>(fan_in));
    const double mean = 0.6 * strength / static_cast<double>(fan_in);
    return values(count, mean - spread, mean + spread);
  }

  Weights<float> matrix(const Layer& from, const Layer& to, double strength) {
    DenseWeights<float> dense{to.size(), from.size(),
                              weights(to.size() * from.size(), from.size(), strength)};
    if (random_.chance(0.7)) return dense;
    for (float& value : dense.values) value = random_.chance(0.5) ? value : 0;
    return to_sparse(Weights<float>(dense));
  }

  ConvAxis axis(std::size_t input) {
    while (true) {
      ConvAxis result{input, 0, pick(1, 3), pick(1, 2), pick(1, 2), pick(0, 1)};
      const std::size_t length = input + result.padding + pick(0, 1);
      const std::size_t extent = (result.kernel - 1) * result.dilation + 1;
      if (extent > length) continue;
      result.output = (length - extent) / result.stride + 1;
      return result;
    }
  }

  void connect(const Layer& from, const Layer& to, Weights<float> values, std::size_t delay_steps) {
    network_.projections.push_back({"w" + std::to_string(network_.projections.size()), from.index,
                                    to.index, delay_steps, std::move(values)});
  }

  /// Adds a junction that `from` feeds.
  Layer add_layer(const Layer& from) {
    Layer to{network_.populations.size(), pick(2, 9)};
    const std::size_t delay_steps = random_.chance(0.15) ? pick(1, 3) : 0;
    if (from.rows > 1 && random_.chance(0.6)) {
      const std::size_t groups = random_.chance(0.3) ? from.channels : 1;
      const ConvGeometry g{from.channels, groups * pick(1, 2), groups, axis(from.rows),
                           axis(from.columns)};
      to = {to.index, g.out_channels, g.rows.output, g.columns.output};
      connect(from, to,
              ConvWeights<float>{g, weights(g.out_channels * g.kernel_size(), g.kernel_size(), 1)},
              delay_steps);
    } else if (random_.chance(0.15)) {
      to = {to.index, from.channels, from.rows, from.columns};
      connect(from, to, diagonal(parameter(to.size(), 0.4, 1.2)), delay_steps);
    } else {
      connect(from, to, matrix(from, to, 1), delay_steps);
    }
    network_.populations.push_back(junction("n" + std::to_string(to.index), to.size()));
    if (random_.chance(0.7))
      add_bias(network_.populations.back(), pick(0, 4) / 4, values(to.size(), -0.05, 0.3));
    return to;
  }

  void make_neurons(const Layer& layer) {
    constexpr std::array resets{Reset::subtract, Reset::subtract_delayed, Reset::zero, Reset::zero,
                                Reset::none};
    FloatPopulation& population = network_.populations[layer.index];
    const std::size_t size = layer.size();
    const bool fires = random_.chance(0.8);
    population.voltage.keep = parameter(size, 0.3, 0.95);
    if (random_.chance(0.1))
      population.voltage.keep.assign(size, fires && random_.chance(0.5) ? 1 : 0);
    if (!fires || random_.chance(0.3)) population.gain = parameter(size, 0.3, fires ? 1.3 : 0.5);
    if (random_.chance(0.3))
      population.current = {parameter(size, 0.2, 0.7), std::vector<float>(size)};
    if (random_.chance(0.3)) population.voltage_bias = values(size, -0.05, 0.15);
    if (random_.chance(0.3)) population.voltage.initial = values(size, -0.5, 1.3);
    if (fires) {
      population.firing = {
          parameter(size, 0.6, 1.4), random_.chance(0.5) ? Comparison::gt : Comparison::ge,
          resets.at(pick(0, 4)),
          random_.chance(0.4) ? parameter(size, -0.3, 0.3) : std::vector<float>(size)};
      if (population.firing->reset == Reset::none && random_.chance(0.4)) {
        population.firing->threshold = parameter(size, -0.5, 0.5);
      }
    }
    network_.taps.push_back(whole_tap(population.name, layer.index, size, fires));
  }

  Random random_;
  Network network_;
};

}  // namespace

void go_beyond_lif(Network& network, std::uint64_t seed, Features features) {
  Random random(seed);
  const auto draws = [&](Features feature) {
    return (features & feature) != 0 && random.chance(0.4);
  };
  for (FloatPopulation& population : network.populations) {
    const auto values = [&](double low, double high) {
      std::vector<float> result(population.size);
      for (float& value : result) value = static_cast<float>(random.real(low, high));
      return result;
    };
    auto& firing = population.firing;
    if (draws(feature::floor)) population.floor = values(-0.3, 0);
    if (!firing) continue;
    if (draws(feature::adaptation)) {
      using enum TermSource;
      firing->reset = Reset::none;
      population.adaptation = {{{TermTarget::voltage, adaptation, false, values(-0.3, 0)},
                                {TermTarget::voltage, voltage, true, values(-0.3, 0)},
                                {TermTarget::adaptation, adaptation, false, values(0.5, 0.9)},
                                {TermTarget::adaptation, voltage, false, values(0, 0.2)},
                                {TermTarget::adaptation, inflow, false, values(0, 0.1)},
                                {TermTarget::adaptation, one, true, values(0, 1)},
                                {TermTarget::threshold, adaptation, false, values(0, 0.5)}},
                               values(0, 0.2)};
    } else if (draws(feature::reset(Reset::zero_delayed))) {
      firing->reset = Reset::zero_delayed;
    } else if (firing->reset == Reset::subtract && draws(feature::spike_cap)) {
      firing->threshold = values(0.2, 0.3);
      firing->message = Message::count;
      firing->max_spikes = 2;
    }
  }

  const auto add = [&](const char* name, std::size_t size) {
    network.populations.push_back(junction(name, size));
    return network.populations.size() - 1;
  };
  std::size_t last = network.populations.size() - 1;
  const std::size_t size = network.populations[last].size;
  if (random.chance(0.5)) {
    const std::size_t sum = add("sum", size);
    for (const std::size_t delay_steps : {0, 1})
      network.projections.push_back(
          {"skip", last, sum, delay_steps, diagonal(std::vector(size, 1.0F))});
    last = sum;
  }
  const ConvGeometry windows{.columns = {size, (size + 1) / 2, 3, 2, 1, 1}};
  const std::size_t pool = add("pool", windows.targets());
  network.projections.push_back(
      {"pool", last, pool, 0, ConvWeights<float>{windows, {1, 1, 1}}, true});
  network.taps.push_back(whole_tap("pool", pool, windows.targets(), false));
  network.outputs = {{network.taps.size() - 1, Decoder::potential}};
}

RandomNetwork random_network(std::uint64_t seed, std::size_t samples) {
  return Builder(seed).build(samples);
}

}  // namespace lifc::testing
