#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "models/netx/program.h"
#include "runtime/base/error.h"
#include "runtime/base/option.h"
#include "runtime/base/text.h"

namespace lifc::netx {
namespace {

using Integers = std::vector<std::int32_t>;
using Projections = std::vector<const Projection*>;
using Conv = ConvWeights<std::int16_t>;

void require(bool holds, const std::string& name, std::string_view what) {
  if (holds) return;
  throw Error(fmt::format("{} needs {}, which NetX lacks", quote(name), what),
              fmt::format("use the directory's own run.py; NetX holds a chain compiled with {} "
                          "loihi2 and {} 8, whose input is spikes and whose neurons reset to zero",
                          option("target"), option("weight-bits")));
}

template <class T>
bool is_all(const std::vector<T>& values, T value) {
  return std::ranges::count(values, value) == std::ssize(values);
}

void add_effective(const Projection& projection, int weight, std::int16_t& sum) {
  const double total = sum + std::ldexp(weight, projection.shift);
  require(total == std::trunc(total), projection.name, "fractions of a weight");
  require(std::abs(total) < 32768, projection.name, "a weight exponent");
  sum = static_cast<std::int16_t>(total);
}

bool is_symmetric(const ConvAxis& axis) {
  const std::size_t length = axis.input + 2 * axis.padding;
  const std::size_t extent = (axis.kernel - 1) * axis.dilation + 1;
  return extent <= length && (length - extent) / axis.stride + 1 == axis.output;
}

std::optional<Synapses> as_convolution(const Program& program, const Projections& parts) {
  const auto* first = parts.empty() ? nullptr : std::get_if<Conv>(&parts[0]->weights);
  if (first == nullptr || !is_symmetric(first->geometry.rows) ||
      !is_symmetric(first->geometry.columns))
    return std::nullopt;
  Conv sum{first->geometry, std::vector<std::int16_t>(first->values.size())};
  for (const Projection* part : parts) {
    const auto* conv = std::get_if<Conv>(&part->weights);
    if (conv == nullptr || conv->geometry != sum.geometry || lag_steps(program, *part) != 0)
      return std::nullopt;
    for (std::size_t k = 0; k < sum.values.size(); ++k)
      add_effective(*part, conv->values[k], sum.values[k]);
  }
  return Synapses{std::move(sum)};
}

Synapses as_matrix(const Program& program, const Projections& parts, std::size_t p,
                   std::size_t source) {
  const Population& population = program.populations[p];
  const std::size_t sources = source_size(program, source);
  require(population.size * sources <= limits::weights, population.name, "sparse weights");
  DenseWeights<std::int16_t> sum{population.size, sources,
                                 std::vector<std::int16_t>(population.size * sources)};
  Integers delays(sum.values.size());
  for (const Projection* part : parts) {
    const auto delay = static_cast<std::int32_t>(lag_steps(program, *part)) - (source == p ? 1 : 0);
    require(delay <= most_delay, part->name, fmt::format("a delay above {} steps", most_delay));
    for (std::size_t i = 0; i < sum.targets; ++i) {
      for_each_synapse(part->weights, i, [&](std::size_t j, int weight) {
        if (weight == 0) return;
        const std::size_t k = i * sources + j;
        if (sum.values[k] != 0 && delays[k] != delay)
          require(false, part->name, "two delays between the same neurons");
        add_effective(*part, weight, sum.values[k]);
        delays[k] = delay;
      });
    }
  }
  if (is_all(delays, 0)) delays.clear();
  return {std::move(sum), std::move(delays)};
}

Neuron neuron_of(const Population& population) {
  const Stage& voltage = population.voltage;
  const auto& firing = population.firing;
  require(voltage.decay_bits == 12 && population.drive_bounds.overflow == Overflow::keep,
          population.name, "another chip's arithmetic");
  if (const auto& delta = population.delta) {
    require(delta->rectifies || voltage.keep[0] == 0, population.name, "another activation");
    return {.kind = Neuron::Kind::sigma_delta, .threshold = delta->threshold >> sigma_shift};
  }
  if (!firing && voltage.keep[0] == whole_decay) return {.kind = Neuron::Kind::sigma};
  require(firing && population.current, population.name, "a relay of graded values");
  return {.current_decay = whole_decay - population.current->keep[0],
          .voltage_decay = whole_decay - voltage.keep[0],
          .threshold = firing->threshold[0] >> cuba_shift};
}

Integers bias_of(const Population& population, const Layer& layer) {
  const auto& biases = population.biases;
  const bool sums = layer.neuron->kind != Neuron::Kind::cuba && layer.type != "input";
  Integers bias(population.size);
  for (std::size_t i = 0; i < bias.size(); ++i) {
    const auto first = bias_at<std::int32_t>(population, i, 0);
    for (const auto& later : biases) {
      const bool fits = sums ? bias_at<std::int32_t>(population, i, later.first_step + 1) == 0
                             : bias_at<std::int32_t>(population, i, later.first_step) == first;
      if (!fits) require(false, population.name, "an initial state, or a bias that changes");
    }
    if (first != 0 && layer.type != "input" && population.current &&
        population.current->keep[i] != 0)
      require(false, population.name, "a bias that passes through the current");
    bias[i] = sums ? first >> sigma_shift : first + (population.voltage_bias[i] >> cuba_shift);
  }
  if (is_all(bias, 0)) return {};
  require(layer.neuron->kind != Neuron::Kind::sigma, population.name, "a bias on a sigma output");
  require(
      layer.type == "input" || (std::ranges::min(bias) >= -4096 && std::ranges::max(bias) < 4096),
      population.name, "a bias of more than 13 bits");
  const std::size_t run = layer.type == "input"  ? layer.size
                          : layer.type == "conv" ? layer.size / layer.shape[0]
                                                 : 1;
  for (std::size_t i = 0; i < bias.size(); ++i) {
    if (bias[i] != bias[i - i % run])
      require(false, population.name, "biases that differ within a channel");
  }
  return bias;
}

void read_out(const Program& program, Chain& chain) {
  const Tap& tap = program.taps[program.outputs[0].tap];
  const TapPart& part = tap.parts[0];
  Layer& last = chain.layers.back();
  std::vector<std::uint32_t> in_order(last.size);
  std::iota(in_order.begin(), in_order.end(), 0);
  require(tap.parts.size() == 1 && part.population + 1 == program.populations.size() &&
              part.positions == in_order,
          tap.name, "an output other than the last layer");
  const Neuron& neuron = *last.neuron;
  const bool is_readout =
      neuron.kind == Neuron::Kind::sigma ||
      (neuron.kind == Neuron::Kind::cuba && neuron.threshold >= readout_threshold);
  require(is_readout != tap.spiking && (tap.spiking || part.variable == Variable::voltage),
          tap.name, "another kind of readout");
  if (tap.spiking || (is_all(part.gain, 1.0) && is_all(part.offset, 0.0))) return;
  last.gain = part.gain;
  last.offset = part.offset;
  chain.warnings.push_back(
      fmt::format("NetX gives the readout's integers; for the model's values, multiply them by the "
                  "file's '{0}/lifc_gain' and add '{0}/lifc_offset'",
                  last.name));
}

}  // namespace

Chain to_chain(const Program& program) {
  require(program.inputs.size() == 1 && program.outputs.size() == 1, "the model",
          "several inputs or outputs");
  const Input& input = program.inputs[0];
  Chain chain{input.shape};
  const auto add = [&](Layer layer) {
    layer.name = fmt::format("layer/{}", chain.layers.size());
    chain.layers.push_back(std::move(layer));
  };
  for (std::size_t p = 0; p < program.populations.size(); ++p) {
    const Population& population = program.populations[p];
    const std::size_t source = p == 0 ? from_input() : p - 1;
    Layer layer{.type = "dense",
                .shape = {population.size},
                .size = population.size,
                .neuron = neuron_of(population)};
    Projections forward;
    Projections recurrent;
    for (const Projection& projection : program.projections) {
      if (projection.target != p) continue;
      require(projection.source == source || projection.source == p, projection.name,
              "a branch, such as a skip or a layer with several decays");
      (projection.source == p ? recurrent : forward).push_back(&projection);
    }
    const bool encodes =
        p == 0 && forward.size() == 1 && recurrent.empty() && is_diagonal(forward[0]->weights) &&
        forward[0]->shift == 0 && lag_steps(program, *forward[0]) == 0 && input.has_one_scale() &&
        stored_values(forward[0]->weights) == std::vector<std::int16_t>(population.size, 1);
    if (encodes) {
      layer.type = "input";
      layer.shape = input.shape;
      layer.input_weight = input.levels_per_unit[0];
    } else {
      require(p > 0 || (is_all(input.levels_per_unit, 1.0) && input.min >= 0 && input.max <= 1),
              input.name, "graded input without a layer of neurons");
      layer.forward = recurrent.empty() ? as_convolution(program, forward) : std::nullopt;
    }
    if (layer.forward) {
      const ConvGeometry& g = std::get<Conv>(layer.forward->weights).geometry;
      const std::vector seen{g.in_channels, g.rows.input, g.columns.input};
      if (p == 0) add({.type = "input", .shape = seen});
      require(chain.layers.back().shape == seen, population.name, "a change of shape");
      layer.type = "conv";
      layer.shape = {g.out_channels, g.rows.output, g.columns.output};
    } else if (!encodes) {
      layer.forward = as_matrix(program, forward, p, source);
      if (!recurrent.empty()) {
        layer.type = "dense_rec";
        layer.recurrent = as_matrix(program, recurrent, p, p);
        require(layer.forward->delays.empty() && layer.recurrent->delays.empty(), population.name,
                "delays in a recurrent layer");
      }
      if (const std::string fault = corruption(layer); !fault.empty())
        require(false, population.name, fmt::format("other weights (it {})", fault));
      if (p > 0 && chain.layers.back().shape.size() > 1)
        add({.type = "flatten", .shape = {source_size(program, source)}});
    }
    layer.bias = bias_of(population, layer);
    add(std::move(layer));
  }
  read_out(program, chain);
  return chain;
}

}  // namespace lifc::netx
