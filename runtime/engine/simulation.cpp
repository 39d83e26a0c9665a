#include "runtime/engine/simulation.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace lifc::engine {
namespace {

template <class Array>
void zero(Array& values) {
  std::fill(values.begin(), values.end(), typename Array::value_type{});
}

void add_widened(const std::int32_t* term, std::size_t count, std::int64_t* sums) {
  for (std::size_t i = 0; i < count; ++i) sums[i] += term[i];
}

Sink after(Sink sink, std::size_t values) {
  const auto skip = [&](std::int32_t* room) { return room != nullptr ? room + values : room; };
  return {skip(sink.messages), skip(sink.currents), skip(sink.voltages)};
}

}  // namespace

Simulation::History::History(const Source& source, std::size_t block_steps)
    : mask_(std::bit_ceil(source.longest_lag_steps + block_steps) - 1),
      ring_(mask_ + 1, Messages(source.size, source.range, source.forms)) {}

Simulation::Simulation(const Plan& plan, bool hoisted)
    : plan_(plan), hoisted_(hoisted), scratch_(plan), links_(plan.link_count) {
  for (const Source& input : plan.inputs) {
    if (!hoisted) inputs_.emplace_back(input, plan.block_steps);
  }
  layers_.reserve(plan.layers.size());
  for (const Layer& layer : plan.layers) {
    const std::size_t width = padded(layer.population.size);
    LayerState& state = layers_.emplace_back();
    state.sent = History(layer.source, plan.block_steps);
    state.voltages.resize(width);
    if (layer.population.current) state.currents.resize(width);
    if (layer.population.adaptation) state.adaptations = state.spiked = state.voltages;
    for (const Feed& link : layer.links) {
      const Route& route = link.routes.usual;
      if (route.scratch_use == ScratchUse::memory)
        links_[link.index].memory.resize(route.synapses->scratch_size());
    }
    if (layer.population.delta) state.activations.resize(layer.population.size);
    if (layer.bursts) {
      state.next_currents = state.currents;
      state.next_voltages = state.voltages;
    }
    // The extra block keeps the rows from competing for the same sets of the cache.
    drive_pitch_ = std::max(drive_pitch_, width + block_lanes);
    if (layer.wide_drive) {
      state.wide_steady_drive.resize(width);
      wide_drive_.resize(std::max(wide_drive_.size(), width));
    } else {
      state.steady_sums.resize(width);
    }
  }
  // They also stand for the bits of any source.
  zeros_.resize(std::max(drive_pitch_, plan.input_size / 32 + block_lanes));
  drive_rows_.resize(plan.block_steps * drive_pitch_);
}

void Simulation::restart(std::span<const std::int32_t> hoisted_terms) {
  // The histories need no clearing: no link reads a step before the first.
  step_ = 0;
  hoisted_terms_ = hoisted_terms;
  for (LinkState& link : links_) zero(link.memory);
  for (std::size_t p = 0; p < layers_.size(); ++p) {
    const Population& population = plan_.layers[p].population;
    LayerState& state = layers_[p];
    state.is_blank = plan_.layers[p].starts_at_zero;
    if (!state.is_blank) {
      std::ranges::copy(population.voltage.initial, state.voltages.begin());
      if (population.current)
        std::ranges::copy(population.current->initial, state.currents.begin());
    }
    if (population.adaptation)
      std::ranges::copy(population.adaptation->initial, state.adaptations.begin());
    zero(state.spiked);
    zero(state.activations);
    state.steady_drive = zeros_.data();
    zero(state.wide_steady_drive);
    state.next_bias = 0;
    state.overflows = 0;
  }
}

void Simulation::advance(std::size_t steps, std::span<const Sink> sinks) {
  const Span block{step_, step_ + steps};
  for (std::size_t p = 0; p < layers_.size(); ++p) {
    const Layer& layer = plan_.layers[p];
    if (hoisted_ && layer.steady) {
      advance_steady(layer, layers_[p], block, sinks[p]);
    } else if (!try_tally(layer, layers_[p], block, sinks[p])) {
      advance_layer(layer, layers_[p], block, sinks[p]);
    }
  }
  step_ += steps;
}

void Simulation::advance_steady(const Layer& layer, LayerState& state, Span block, Sink sink) {
  if (block.begin == 0) {
    advance_layer(layer, state, {0, 1}, sink);
    sink = after(sink, layer.source.size);
    block.begin = 1;
  }
  state.overflows = state.overflows / block.begin * block.end;
  for (std::size_t step = block.begin; step < block.end; ++step) record(layer, state, 0, sink);
  state.ran_steady = true;
}

bool Simulation::try_tally(const Layer& layer, LayerState& state, Span block, Sink sink) {
  const auto is_hoisted = [&](const Feed& link) { return hoisted_ && is_input(link.source); };
  if (!layer.tally || sink.currents != nullptr || sink.voltages != nullptr ||
      std::ranges::any_of(layer.links, is_hoisted))
    return false;
  std::array<const std::uint8_t*, Tally::most_sources> spikes{};
  for (std::size_t step = block.begin; step < block.end; ++step) {
    for (std::size_t k = 0; k < layer.links.size(); ++k) {
      spikes[k] = reinterpret_cast<const std::uint8_t*>(zeros_.data());
      if (step < layer.links[k].lag_steps) continue;
      Messages& messages = arriving(layer.links[k], step);
      if ((messages.ready & form::bits) == 0) plan_.kernels->derive(messages, form::bits);
      spikes[k] = messages.bits.data();
    }
    layer.tally->step(spikes, state.sent.at(step));
    record(layer, state, step, sink);
  }
  return state.ran_tally = true;
}

void Simulation::advance_layer(const Layer& layer, LayerState& state, Span block, Sink sink) {
  const bool keeps_state = sink.currents != nullptr || sink.voltages != nullptr;
  const bool records = keeps_state || sink.messages != nullptr;
  const std::size_t burst_steps = layer.bursts && !keeps_state ? layer.burst_steps : 1;
  for (std::size_t step = block.begin; step < block.end;) {
    const std::size_t end = std::min(apply_changes(layer, state, step), block.end);
    std::fill_n(&drives_[step - step_], end - step, state.steady_drive);
    add_terms(layer, Feed::Role::inflow, {step, end});
    while (step < end) {
      const Span span{step, std::min(step + burst_steps, end)};
      add_terms(layer, Feed::Role::loop, span);
      const bool done = layer.bursts && try_burst(layer, state, span, keeps_state);
      if (done && !records) step = span.end;
      for (; step < span.end; ++step) {
        if (!done) take_step(layer, state, step);
        if (records) record(layer, state, step, sink);
      }
    }
  }
}

std::size_t Simulation::apply_changes(const Layer& layer, LayerState& state, std::size_t step) {
  std::size_t next = std::numeric_limits<std::size_t>::max();
  if (const auto& clearing = layer.population.clearing) {
    const auto [period, offset] = *clearing;
    const std::size_t phase = step % period;
    if (phase == offset) {
      state.is_blank = true;
      zero(state.adaptations);
      zero(state.spiked);
      zero(state.activations);
    }
    const std::size_t wait = phase < offset ? offset - phase : period - (phase - offset);
    next = step + std::min(wait, Burst::max_steps);
  }
  const auto add = [&](const std::int32_t* term) {
    if (layer.wide_drive) {
      add_widened(term, state.wide_steady_drive.size(), state.wide_steady_drive.data());
    } else if (state.steady_drive == zeros_.data()) {
      state.steady_drive = term;
    } else {
      plan_.kernels->add_term(term, state.steady_sums.size(), state.steady_drive,
                              state.steady_sums.data());
      state.steady_drive = state.steady_sums.data();
    }
  };
  if (state.next_bias < layer.biases.size() && layer.biases[state.next_bias].first_step == step) {
    add(layer.biases[state.next_bias++].values.data());
  }
  if (state.next_bias < layer.biases.size()) {
    next = std::min(next, layer.biases[state.next_bias].first_step);
  }
  for (const Feed& link : layer.links) {
    if (!is_steady(link)) continue;
    if (link.lag_steps > step) next = std::min(next, link.lag_steps);
    if (link.lag_steps != step) continue;
    if (is_input(link.source)) {
      add(hoisted_terms_.data() + link.hoisted_offset);
      links_[link.index].ran_usual = true;
    } else if (layer.wide_drive) {
      if (add_term(link, step, zeros_.data(), drive_rows_.data())) add(drive_rows_.data());
    } else if (add_term(link, step, state.steady_drive, state.steady_sums.data())) {
      state.steady_drive = state.steady_sums.data();
    }
  }
  return next;
}

Messages& Simulation::arriving(const Feed& link, std::size_t step) {
  if (is_input(link.source)) return inputs_[input_index(link.source)].at(step - link.lag_steps);
  const bool repeats = hoisted_ && plan_.layers[link.source].steady;
  return layers_[link.source].sent.at(repeats ? 0 : step - link.lag_steps);
}

bool Simulation::add_term(const Feed& link, std::size_t step, const std::int32_t* in,
                          std::int32_t* out) {
  if (step < link.lag_steps) return false;
  Messages& messages = arriving(link, step);
  const Route& route = link.routes.for_step(*plan_.kernels, messages);
  if ((route.forms & ~messages.ready) != 0) plan_.kernels->derive(messages, route.forms);
  const bool remembers = route.scratch_use == ScratchUse::memory;
  if (!remembers && (route.forms & form::events) != 0 && messages.events.count == 0) return false;
  LinkState& own = links_[link.index];
  (&route == &link.routes.usual ? own.ran_usual : own.ran_quiet) = true;
  route.synapses->add(messages, in, out,
                      remembers ? own.memory.data() : scratch_.of(route.scratch_use));
  return true;
}

void Simulation::add_terms(const Layer& layer, Feed::Role role, Span span) {
  if (layer.wide_drive) return;
  for (const Feed& link : layer.links) {
    if (link.role != role || is_steady(link)) continue;
    for (std::size_t step = span.begin; step < span.end; ++step) {
      std::int32_t* row = &drive_rows_[(step - step_) * drive_pitch_];
      if (add_term(link, step, drives_[step - step_], row)) drives_[step - step_] = row;
    }
  }
}

bool Simulation::try_burst(const Layer& layer, LayerState& state, Span span, bool keeps_state) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the caller checks.
  const BurstNeurons& neurons = *layer.bursts;
  if (keeps_state && layer.population.current && !neurons.has_current) return false;
  if (state.bursts_to_skip > 0) {
    --state.bursts_to_skip;
    return false;
  }
  std::array<std::uint8_t*, Burst::max_steps> spikes;
  for (std::size_t step = span.begin; step < span.end; ++step) {
    Messages& sent = state.sent.at(step);
    spikes[step - span.begin] = sent.bits.data();
    sent.ready = form::bits;
  }
  Burst burst{.steps = span.end - span.begin,
              .end = state.voltages.size(),
              .drives = &drives_[span.begin - step_],
              .spikes = spikes.data(),
              .currents = (state.is_blank ? zeros_ : state.currents).data(),
              .voltages = (state.is_blank ? zeros_ : state.voltages).data(),
              .next_currents = state.next_currents.data(),
              .next_voltages = state.next_voltages.data()};
  if (layer.has_feedback && span.begin > 0) {
    Messages& earlier = state.sent.at(span.begin - 1);
    plan_.kernels->derive(earlier, form::bits);
    burst.earlier_spikes = earlier.bits.data();
  }
  // With a table, a block is a whole run, after which no step needs the state.
  if (layer.trains && hoisted_ && !keeps_state &&
      plan_.kernels->look_up_trains(*layer.trains, neurons, layer.run_burst, burst)) {
    state.ran_trains = true;
    return true;
  }
  if (!layer.run_burst(neurons, burst)) {
    constexpr std::size_t most_skipped = 32;
    state.bursts_to_skip = std::min(state.void_bursts++, most_skipped);
    return false;
  }
  state.currents.swap(state.next_currents);
  state.voltages.swap(state.next_voltages);
  state.is_blank = false;
  state.void_bursts = 0;
  state.ran_burst = true;
  return true;
}

void Simulation::take_step(const Layer& layer, LayerState& state, std::size_t step) {
  if (layer.has_feedback) add_terms(layer, Feed::Role::feedback, {step, step + 1});
  const std::int32_t* drive =
      layer.wide_drive ? sum_wide_drive(layer, state, step) : drives_[step - step_];
  const Population& population = layer.population;
  Messages& sent = state.sent.at(step);
  if (std::exchange(state.is_blank, false)) {
    zero(state.currents);
    zero(state.voltages);
  }
  const NeuronArrays arrays{state.currents.data(), state.voltages.data(), sent.values.data(),
                            state.adaptations.data(), state.spiked.data()};
  if (layer.lanes && drive != nullptr) {
    state.overflows +=
        layer.step_lanes(population, *layer.lanes, drive, arrays, scratch_.of(ScratchUse::zeros));
  } else {
    for (std::size_t i = 0; i < population.size; ++i) {
      const std::int64_t sum = drive != nullptr ? drive[i] : wide_drive_[i];
      state.overflows += step_wide(population, i, sum, arrays) ? 1 : 0;
    }
  }
  if (population.delta) send_changes(*population.delta, state.activations, sent.values.data());
  sent.ready = form::values;
  state.ran_step = true;
}

const std::int32_t* Simulation::sum_wide_drive(const Layer& layer, const LayerState& state,
                                               std::size_t step) {
  const std::size_t width = state.wide_steady_drive.size();
  std::int32_t* narrow = drive_rows_.data();
  std::int64_t* wide = wide_drive_.data();
  std::copy_n(state.wide_steady_drive.data(), width, wide);
  for (const Feed& link : layer.links) {
    if (!is_steady(link) && add_term(link, step, zeros_.data(), narrow))
      add_widened(narrow, width, wide);
  }
  std::int64_t lost_bits = 0;
  for (std::size_t i = 0; i < width; ++i) {
    narrow[i] = static_cast<std::int32_t>(wide[i]);
    lost_bits |= wide[i] ^ narrow[i];
  }
  return lost_bits == 0 ? narrow : nullptr;
}

void Simulation::record(const Layer& layer, LayerState& state, std::size_t step, Sink& sink) const {
  const auto copy = [&](const Lanes<std::int32_t>& values, std::int32_t* room) {
    if (room != nullptr) layer.source.order.restore(values.data(), layer.source.size, room);
  };
  Messages& sent = state.sent.at(step);
  if (sink.messages != nullptr && sent.ready == form::bits && sent.planes == 1 &&
      layer.source.order.natural()) {
    plan_.kernels->unpack_bits(sent.bits.data(), {sink.messages, layer.source.size});
  } else if (sink.messages != nullptr) {
    plan_.kernels->derive(sent, form::values);
    copy(sent.values, sink.messages);
  }
  copy(state.currents, sink.currents);
  copy(state.voltages, sink.voltages);
  sink = after(sink, layer.source.size);
}

void Simulation::list_kernels_run(std::set<std::string_view>& names) const {
  for (std::size_t p = 0; p < layers_.size(); ++p) {
    const Layer& layer = plan_.layers[p];
    if (layers_[p].ran_steady) names.insert(steady_kernel);
    if (layers_[p].ran_tally) names.insert(tally_kernel);
    if (layers_[p].ran_trains) names.insert(train_kernel);
    if (layers_[p].ran_burst) names.insert(burst_kernel);
    if (layers_[p].ran_burst && layer.has_feedback) names.insert(feedback_kernel);
    if (layers_[p].ran_step) names.insert(layer.step_kernel());
    if (layers_[p].ran_step && layer.wide_drive) names.insert(wide_drive_kernel);
    for (const Feed& link : layer.links) {
      if (links_[link.index].ran_usual) names.insert(link.routes.usual.kernel);
      if (links_[link.index].ran_quiet) names.insert(link.routes.quiet.kernel);
    }
  }
}

}  // namespace lifc::engine
