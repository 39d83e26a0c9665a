#pragma once

// A whole network, one step of the model at a time. Populations step in order, so what one sends
// reaches a later one within the same step.

#include "backends/c/kernels/layer.h"

#ifndef LIFC_LEVEL
#define LIFC_LEVEL int32_t
#endif

#ifndef LIFC_OBSERVE
/// A test may define this, to see each population's events after its step.
#define LIFC_OBSERVE(population, events, count)
#endif

struct LifcPlacedLayer {
  const uint32_t* table;
  /// In words, from the start of the network's state.
  uint32_t state_at;
  /// The LifcTurn bits that change anything.
  uint32_t turns;
};

/// A projection of a layer.
struct LifcLink {
  uint32_t layer;
  uint32_t projection;
};

/// An input or a population.
struct LifcSender {
  uint32_t size;
  uint32_t first_link, links;
  /// Of a population.
  uint32_t first_layer, layers;
  uint32_t first_watch, watches;
  /// Of an input. A value x is the level rint(x * scale), with one scale for all or one for each.
  int32_t min, max;
  uint32_t first_scale, scale_step;
};

/// A neuron's share of an output that does not spike: gain * state + offset + spike_gain * message.
struct LifcReading {
  uint32_t state_at;
  uint32_t position;
  double gain, offset, spike_gain;
};

/// An output that spikes keeps a message for each value, and any other one for each reading.
struct LifcOutput {
  uint32_t size;
  /// How many neighbouring values add up to a vote.
  uint32_t group;
  uint32_t first_message;
  /// They ascend by position.
  uint32_t first_reading, readings;
};

struct LifcModel {
  uint32_t inputs, populations, layer_count, outputs;
  /// In words of the state: the room for events, the outputs' messages, and the last input.
  uint32_t events_at, events, messages_at, messages, held_at, held;
  const struct LifcSender* senders;
  const struct LifcPlacedLayer* layers;
  const struct LifcLink* links;
  /// A watch names, for each of a population's neurons, the message that it adds to.
  const uint32_t* const* watches;
  const double* scales;
  const float* rough_scales;
  const struct LifcOutput* heads;
  const struct LifcReading* readings;
};

LIFC_INLINE const struct LifcLayer* lifc_layer_of(const struct LifcPlacedLayer* placed) {
  return (const struct LifcLayer*)(const void*)placed->table;
}

LIFC_INLINE struct LifcEvent* lifc_events_in(const struct LifcModel* model, uint32_t* state) {
  return (struct LifcEvent*)(void*)(state + model->events_at);
}

LIFC_INLINE void lifc_model_reset(const struct LifcModel* model, uint32_t* state) {
  for (uint32_t k = 0; k < model->layer_count; ++k)
    lifc_layer_reset(lifc_layer_of(model->layers + k), state + model->layers[k].state_at);
  if (model->held > 0) state[model->held_at] = 0;
}

LIFC_INLINE void lifc_deliver(const struct LifcModel* model, uint32_t* state,
                              const struct LifcSender* sender, uint32_t count) {
  const struct LifcLink* link = model->links + sender->first_link;
  for (uint32_t left = count > 0 ? sender->links : 0; left > 0; --left, ++link) {
    const struct LifcPlacedLayer* placed = model->layers + link->layer;
    const struct LifcLayer* layer = lifc_layer_of(placed);
    lifc_layer_receive(layer, state + placed->state_at, lifc_projections(layer) + link->projection,
                       lifc_events_in(model, state), count);
  }
}

LIFC_INLINE void lifc_await_input(const struct LifcModel* model, uint32_t* state, int repeats) {
  for (uint32_t k = 0; k < model->layer_count; ++k) {
    if (!(model->layers[k].turns & (repeats ? lifc_turn_repeating : lifc_turn_inputs))) continue;
    lifc_layer_turn(lifc_layer_of(model->layers + k), state + model->layers[k].state_at,
                    lifc_turn_inputs | (repeats ? lifc_turn_repeating : 0));
  }
}

/// Rounds as lifc does: in double, and halves to even. NaN counts as zero.
LIFC_APART int32_t lifc_exact_level(float value, double scale, int32_t min, int32_t max) {
  volatile const double product = value * scale;  // Stored, so that it is not fused or wider.
  const double exact = product;
  if (!(exact > min && exact < max)) return exact <= min ? min : exact >= max ? max : 0;
  const int32_t whole = (int32_t)exact, away = exact < 0 ? -1 : 1;
  const double rest = (exact - whole) * away;
  return rest > 0.5 || (rest >= 0.5 && whole % 2 != 0) ? whole + away : whole;
}

/// Single precision gives the same level, unless the value is near a half.
LIFC_INLINE int32_t lifc_level(const struct LifcModel* model, const struct LifcSender* input,
                               uint32_t i, float value) {
  const uint32_t k = input->first_scale + i * input->scale_step;
  const float rough = value * model->rough_scales[k];
  if (rough > -32768.0F && rough < 32768.0F) {
    const int32_t level = (int32_t)(rough + 32768.5F) - 32768;
    const float rest = rough - (float)level;
    if (rest * rest < 0.24F && level >= input->min && level <= input->max) return level;
  }
  return lifc_exact_level(value, model->scales[k], input->min, input->max);
}

LIFC_INLINE uint32_t lifc_bits_of(const float* value) {
  union {
    float value;
    uint32_t bits;
  } both;
  both.value = *value;
  return both.bits;
}

LIFC_APART int32_t lifc_clipped(int32_t level, int32_t min, int32_t max) {
  return level < min ? min : level > max ? max : level;
}

/// Sends a step of input: the values if there are any, and otherwise the levels.
LIFC_INLINE void lifc_send_input(const struct LifcModel* model, uint32_t* state,
                                 const float* values, const LIFC_LEVEL* levels, int has_values) {
  struct LifcEvent* const events = lifc_events_in(model, state);
  for (uint32_t k = 0; k < model->inputs; ++k) {
    const struct LifcSender* input = model->senders + k;
    struct LifcEvent* out = events;
    for (uint32_t i = 0; i < input->size;) {
      const uint32_t room = model->events - (uint32_t)(out - events);
      for (const uint32_t end = input->size - i < room ? input->size : i + room; i < end; ++i) {
        if (has_values ? lifc_bits_of(values + i) == 0 : levels[i] == 0) continue;
        int32_t level = has_values ? lifc_level(model, input, i, values[i]) : levels[i];
        if (!has_values && LIFC_RARELY((uint32_t)level - (uint32_t)input->min >
                                       (uint32_t)input->max - (uint32_t)input->min)) {
          level = lifc_clipped(level, input->min, input->max);
        }
        if (level == 0) continue;
        out->neuron = i;
        out++->value = level;
      }
      if (i < input->size && (uint32_t)(out - events) < model->events / 8 * 7) continue;
      lifc_deliver(model, state, input, (uint32_t)(out - events));
      out = events;
    }
    if (has_values) {
      values += input->size;
    } else {
      levels += input->size;
    }
  }
}

#if LIFC_DSP
// clang-format off
/// Compares a multiple of 20 words. USADA8 sums the differences of their bytes.
LIFC_ASSEMBLY int lifc_are_equal(LIFC_ARGUMENT const float* values,
                                 LIFC_ARGUMENT const uint32_t* held, LIFC_ARGUMENT uint32_t count) {
#define LIFC_COMPARE \
  "ldm r0!, {r4-r8}\n ldm r1!, {r9-r12, lr}\n usada8 r3, r4, r9, r3\n usada8 r3, r5, r10, r3\n" \
  "usada8 r3, r6, r11, r3\n usada8 r3, r7, ip, r3\n usada8 r3, r8, lr, r3\n"
  __asm__(
      "push {r4-r11, lr}\n movs r3, #0\n"
      "1:" LIFC_COMPARE LIFC_COMPARE LIFC_COMPARE LIFC_COMPARE
      "cbnz r3, 2f\n subs r2, #20\n bne 1b\n"
      "2: clz r0, r3\n lsrs r0, #5\n pop {r4-r11, pc}\n");
}
// clang-format on
#endif

/// Returns whether the values are those that are held, and holds them from now on.
LIFC_INLINE int lifc_repeats(const struct LifcModel* model, uint32_t* state, const float* values) {
  uint32_t* const held = state + model->held_at + 1;
  uint32_t i = 0;
  if (held[-1] != 0) {
#if LIFC_DSP
    const uint32_t most = model->held / 20 * 20;
    if (most > 0 && lifc_are_equal(values, held, most)) i = most;
#endif
    while (i < model->held && held[i] == lifc_bits_of(values + i)) ++i;
    if (i == model->held) return 1;
  }
  for (; i < model->held; ++i) held[i] = lifc_bits_of(values + i);
  held[-1] = 1;
  return 0;
}

LIFC_INLINE void lifc_step_populations(const struct LifcModel* model, uint32_t* state) {
  struct LifcEvent* const events = lifc_events_in(model, state);
  uint32_t* const messages = state + model->messages_at;
  lifc_clear(messages, 4 * model->messages);
  for (uint32_t p = 0; p < model->populations; ++p) {
    const struct LifcSender* population = model->senders + model->inputs + p;
    const struct LifcPlacedLayer* placed = model->layers + population->first_layer;
    uint32_t count = 0;
    for (uint32_t left = population->layers; left > 0; --left, ++placed) {
      count += lifc_layer_step(lifc_layer_of(placed), state + placed->state_at, events + count);
      if (placed->turns & lifc_turn_others)
        lifc_layer_turn(lifc_layer_of(placed), state + placed->state_at, lifc_turn_others);
    }
    LIFC_OBSERVE(p, events, count);
    for (uint32_t w = 0; w < population->watches; ++w) {
      const uint32_t* places = model->watches[population->first_watch + w];
      for (uint32_t e = 0; e < count; ++e)
        messages[places[events[e].neuron]] += (uint32_t)events[e].value;
    }
    lifc_deliver(model, state, population, count);
  }
}

LIFC_INLINE void lifc_read_levels(const struct LifcModel* model, const uint32_t* state,
                                  int32_t* levels) {
  for (const struct LifcOutput* head = model->heads; head != model->heads + model->outputs;
       ++head) {
    const uint32_t* messages = state + model->messages_at + head->first_message;
    for (uint32_t i = 0; i < head->size; ++i)
      levels[i] = head->readings > 0 ? 0 : (int32_t)messages[i];
    for (uint32_t k = 0; k < head->readings; ++k) {
      const struct LifcReading* reading = model->readings + head->first_reading + k;
      levels[reading->position] =
          (int32_t)((uint32_t)levels[reading->position] + state[reading->state_at]);
    }
    levels += head->size;
  }
}

/// Sums in the order and the precision in which lifc does.
LIFC_INLINE void lifc_read_values(const struct LifcModel* model, const uint32_t* state,
                                  float* values) {
  for (const struct LifcOutput* head = model->heads; head != model->heads + model->outputs;
       ++head) {
    const int32_t* messages = (const int32_t*)state + model->messages_at + head->first_message;
    const struct LifcReading* readings = model->readings + head->first_reading;
    double vote = 0;
    for (uint32_t i = 0, k = 0; i < head->size; ++i) {
      float value = 0;
      if (head->readings == 0) {
        value = (float)messages[i];
      } else {
        double sum = 0;
        for (; k < head->readings && readings[k].position == i; ++k) {
          volatile const double scaled = readings[k].gain * (int32_t)state[readings[k].state_at];
          volatile const double sent = readings[k].spike_gain * messages[k];
          sum += scaled + readings[k].offset + sent;
        }
        value = (float)sum;
      }
      if (head->group == 1) {
        *values++ = value;
        continue;
      }
      vote += value;
      if ((i + 1) % head->group != 0) continue;
      *values++ = (float)vote;
      vote = 0;
    }
  }
}
