#include "runtime/engine/simulation.h"

#include <algorithm>
#include <bit>

namespace lifc::engine {
namespace {

template <class Array>
void zero(Array& values) {
  std::fill(values.begin(), values.end(), typename Array::value_type{});
}

void add_widened(const std::int32_t* term, std::size_t count, std::int64_t* sums) {
  for (std::size_t i = 0; i < count; ++i) sums[i] += term[i];
}

}  // namespace

Simulation::History::History(const Source& source)
    : mask_(std::bit_ceil(source.longest_lag_steps + 1) - 1),
      ring_(mask_ + 1, Messages(source.size, source.forms)) {}

Simulation::Simulation(const Plan& plan, bool hoisted)
    : plan_(plan), hoisted_(hoisted), scratch_(plan.scratch_size) {
  if (!hoisted) input_ = History(plan.input);
  layers_.reserve(plan.layers.size());
  for (const Layer& layer : plan.layers) {
    const std::size_t width = padded(layer.population.size);
    LayerState& state = layers_.emplace_back();
    state.sent = History(layer.source);
    state.voltages.resize(width);
    if (layer.population.current) state.currents.resize(width);
    drive_.resize(std::max(drive_.size(), width));
    if (layer.wide_drive) {
      state.wide_steady_drive.resize(width);
      wide_drive_.resize(std::max(wide_drive_.size(), width));
    } else {
      state.steady_drive.resize(width);
    }
  }
}

void Simulation::restart(std::span<const std::int32_t> hoisted_terms) {
  // The histories need no clearing: no link reads a step before the first.
  step_ = 0;
  hoisted_terms_ = hoisted_terms;
  for (std::size_t p = 0; p < layers_.size(); ++p) {
    const Population& population = plan_.layers[p].population;
    LayerState& state = layers_[p];
    std::copy_n(population.voltage.initial.data(), population.size, state.voltages.data());
    if (population.current) {
      std::copy_n(population.current->initial.data(), population.size, state.currents.data());
    }
    zero(state.steady_drive);
    zero(state.wide_steady_drive);
    state.next_bias = 0;
  }
}

void Simulation::step(std::span<const std::int32_t> input) {
  if (!hoisted_) {
    Messages& messages = input_.at(step_);
    std::copy(input.begin(), input.end(), messages.values.begin());
    plan_.kernels->index_messages(messages);
  }
  for (std::size_t p = 0; p < layers_.size(); ++p) step_layer(plan_.layers[p], layers_[p]);
  ++step_;
}

void Simulation::step_layer(const Layer& layer, LayerState& state) {
  const Population& population = layer.population;
  const auto& clearing = population.clearing;
  if (clearing && step_ % clearing->period_steps == clearing->offset_steps) {
    zero(state.currents);
    zero(state.voltages);
  }
  update_steady_drive(layer, state);
  const std::int32_t* drive =
      layer.wide_drive ? sum_wide_drive(layer, state) : sum_drive(layer, state);

  Messages& sent = state.sent.at(step_);
  const NeuronArrays arrays{state.currents.data(), state.voltages.data(), sent.values.data()};
  if (layer.lanes && drive != nullptr) {
    state.overflows += layer.step_lanes(population, *layer.lanes, drive, arrays, scratch_.data());
  } else {
    for (std::size_t i = 0; i < population.size; ++i) {
      const std::int64_t sum = drive != nullptr ? drive[i] : wide_drive_[i];
      state.overflows += step_wide(population, i, sum, arrays) ? 1 : 0;
    }
  }
  plan_.kernels->index_messages(sent);
}

void Simulation::update_steady_drive(const Layer& layer, LayerState& state) const {
  const auto add = [&](const std::int32_t* term) {
    if (layer.wide_drive) {
      add_widened(term, state.wide_steady_drive.size(), state.wide_steady_drive.data());
    } else {
      plan_.kernels->add_term(term, state.steady_drive.size(), state.steady_drive.data());
    }
  };
  if (state.next_bias < layer.biases.size() && layer.biases[state.next_bias].first_step == step_) {
    add(layer.biases[state.next_bias++].values.data());
  }
  if (!hoisted_ || step_ > plan_.input.longest_lag_steps) return;
  for (const Link& link : layer.links) {
    if (link.source == from_input && link.lag_steps == step_) {
      add(hoisted_terms_.data() + link.hoisted_offset);
    }
  }
}

const Messages* Simulation::arriving(const Link& link) const {
  const bool reads_input = link.source == from_input;
  if (step_ < link.lag_steps || (reads_input && hoisted_)) return nullptr;
  const Messages& messages =
      (reads_input ? input_ : layers_[link.source].sent).at(step_ - link.lag_steps);
  return messages.forms.events && messages.events.count == 0 ? nullptr : &messages;
}

const std::int32_t* Simulation::sum_drive(const Layer& layer, const LayerState& state) {
  const std::int32_t* sums = state.steady_drive.data();
  for (const Link& link : layer.links) {
    if (const Messages* messages = arriving(link)) {
      link.synapses->add(*messages, sums, drive_.data(), scratch_.data());
      sums = drive_.data();
    }
  }
  return sums;
}

const std::int32_t* Simulation::sum_wide_drive(const Layer& layer, const LayerState& state) {
  const std::size_t width = state.wide_steady_drive.size();
  std::int32_t* narrow = drive_.data();
  std::int64_t* wide = wide_drive_.data();
  std::copy_n(state.wide_steady_drive.data(), width, wide);
  for (const Link& link : layer.links) {
    if (const Messages* messages = arriving(link)) {
      std::fill_n(narrow, width, 0);
      link.synapses->add(*messages, narrow, narrow, scratch_.data());
      add_widened(narrow, width, wide);
    }
  }
  std::int64_t lost_bits = 0;
  for (std::size_t i = 0; i < width; ++i) {
    narrow[i] = static_cast<std::int32_t>(wide[i]);
    lost_bits |= wide[i] ^ narrow[i];
  }
  return lost_bits == 0 ? narrow : nullptr;
}

}  // namespace lifc::engine
