#include <algorithm>
#include <map>

#include "models/netx/program.h"

namespace lifc::netx {
namespace {

using Integers = std::vector<std::int32_t>;

constexpr std::int32_t state_limit = 1 << 23;
constexpr Bounds unclipped_sums{-state_limit, state_limit - 1, Overflow::keep, 32};

Stage stage_of(std::size_t size, std::int32_t decay, Bounds bounds) {
  return {.keep = Integers(size, whole_decay - decay), .bounds = bounds, .initial = Integers(size)};
}

Integers times(Integers values, std::int32_t factor) {
  for (std::int32_t& value : values) value *= factor;
  return values;
}

Population population_of(const Layer& layer, bool must_wait) {
  const Neuron& neuron = *layer.neuron;
  const std::size_t size = layer.size;
  const bool is_input = layer.type == "input";
  const bool has_bias = std::ranges::any_of(layer.bias, std::identity());
  Population population{.name = layer.name, .size = size, .voltage_bias = Integers(size)};
  if (neuron.kind == Neuron::Kind::cuba) {
    population.drive_bounds = {-32768, 32767, Overflow::keep, 32};
    population.drive_shift = cuba_shift;
    population.current =
        stage_of(size, neuron.current_decay, {1 - state_limit, state_limit, Overflow::wrap, 32});
    population.voltage = stage_of(size, neuron.voltage_decay,
                                  {1 - state_limit, state_limit - 1, Overflow::saturate, 32});
    population.firing = {.threshold = Integers(size, neuron.threshold << cuba_shift),
                         .reset_value = Integers(size)};
    // Without a lasting current, a bias of the drive does the same, and starts with the sample.
    if (has_bias && (is_input || (must_wait && neuron.current_decay == whole_decay))) {
      population.biases = {{0, layer.bias}};
    } else if (has_bias) {
      population.voltage_bias = times(layer.bias, 1 << cuba_shift);
    }
    return population;
  }
  population.drive_bounds = unclipped_sums;
  population.drive_shift = is_input ? sigma_shift : 0;
  population.voltage = stage_of(size, is_input ? whole_decay : 0, unclipped_sums);
  if (neuron.kind == Neuron::Kind::sigma_delta)
    population.delta = {neuron.threshold << sigma_shift, cuba_shift, neuron.rectifies};
  if (has_bias && is_input) {
    population.biases = {{0, layer.bias}};
  } else if (has_bias) {
    // One pulse puts it into the sum for good.
    population.biases = {{0, times(layer.bias, 1 << sigma_shift)},
                         {1, times(layer.bias, -(1 << sigma_shift))}};
  }
  return population;
}

/// Returns the synapses of each delay. Each is stored once.
std::map<std::int32_t, Weights<std::int16_t>> by_delay(const Synapses& synapses) {
  const Integers& delays = synapses.delays;
  if (delays.empty() || std::ranges::min(delays) == std::ranges::max(delays))
    return {{delays.empty() ? 0 : delays[0], synapses.weights}};
  std::map<std::int32_t, Weights<std::int16_t>> parts;
  for (const std::int32_t delay : delays) {
    if (parts.contains(delay)) continue;
    Weights<std::int16_t> part = synapses.weights;
    for (std::size_t k = 0; k < delays.size(); ++k) {
      if (delays[k] != delay) stored_values(part)[k] = 0;
    }
    if (std::holds_alternative<DenseWeights<std::int16_t>>(part)) part = to_sparse(part);
    parts[delay] = std::move(part);
  }
  return parts;
}

/// Whether a message that was sent before a sample could count within it.
bool remembers(const Layer& layer) {
  return layer.recurrent || (layer.forward && !layer.forward->delays.empty()) ||
         (layer.neuron && layer.neuron->kind != Neuron::Kind::cuba);
}

}  // namespace

Program to_program(const Chain& chain, std::optional<std::size_t> steps) {
  Program program{.steps = steps, .inputs = {{.shape = chain.input_shape}}};
  const bool must_wait = !steps || std::ranges::any_of(chain.layers, remembers);
  const Layer* last = nullptr;
  for (const Layer& layer : chain.layers) {
    if (!layer.neuron) continue;
    last = &layer;
    const std::size_t p = program.populations.size();
    program.populations.push_back(population_of(layer, must_wait));
    program.populations[p].start_step = p + 1;
    program.taps.push_back(
        whole_tap(layer.name, p, layer.size, layer.neuron->kind != Neuron::Kind::sigma));
    const auto connect = [&](const char* field, std::size_t source, const Synapses& synapses) {
      for (auto& [delay, weights] : by_delay(synapses)) {
        if (std::ranges::none_of(stored_values(weights), std::identity())) continue;
        program.projections.push_back({.name = layer.name + field,
                                       .source = source,
                                       .target = p,
                                       .delay_steps = static_cast<std::size_t>(1 + delay),
                                       .weights = std::move(weights)});
      }
    };
    if (layer.forward) {
      connect("/weight", p == 0 ? from_input() : p - 1, *layer.forward);
    } else {
      program.inputs[0] = {chain.input_shape, {layer.input_weight}, -32767, 32767};
      connect("/weight", from_input(), {diagonal(std::vector<std::int16_t>(layer.size, 1))});
    }
    if (layer.recurrent) connect("/weight_rec", p, *layer.recurrent);
  }
  Tap& tap = program.taps.back();
  if (last->neuron->kind == Neuron::Kind::cuba && last->neuron->threshold >= readout_threshold)
    tap.spiking = false;
  if (!last->gain.empty()) tap.parts[0].gain = last->gain;
  if (!last->offset.empty()) tap.parts[0].offset = last->offset;
  program.outputs = {{program.taps.size() - 1, tap.spiking ? Decoder::count : Decoder::potential}};
  return program;
}

}  // namespace lifc::netx
