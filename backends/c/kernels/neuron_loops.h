#pragma once

// A loop over a segment's neurons for each common rule, and one for all the rest.

#include "firing_loops.h"

/// What a layer's segments share in one step.
struct LifcPass {
  const struct LifcLayer* layer;
  uint32_t* state;
  /// A neuron's drive is its bias plus its sum times the gain.
  const uint32_t* sums;
  uint32_t gain;
};

LIFC_INLINE int32_t* lifc_state_of(const struct LifcPass* pass, uint32_t at,
                                   const struct LifcSegment* segment) {
  return (int32_t*)pass->state + at / 4 + segment->first;
}

LIFC_INLINE const int32_t* lifc_words_at(const struct LifcLayer* layer, uint32_t at) {
  return (const int32_t*)lifc_part_of(layer, at);
}

/// Returns one of the words of a segment's i-th neuron.
LIFC_INLINE int32_t lifc_word_of(const struct LifcLayer* layer, const struct LifcSegment* segment,
                                 uint32_t i, uint32_t word) {
  return word < segment->own_words
             ? lifc_words_at(layer, segment->own_at)[i * segment->own_words + word]
             : lifc_words_at(layer, segment->common_at)[word];
}

/// What a fast loop needs only when a neuron fires. It stays in memory, which leaves the registers
/// to the rest.
struct LifcFiring {
  struct LifcEvent* volatile out;
  /// The address of a voltage, plus this, is 4 times the index of the neuron before it.
  volatile uintptr_t origin;
  volatile uint32_t tie;
  const struct LifcNeuronModel* model;
};

LIFC_INLINE void lifc_start_firing(struct LifcFiring* firing, const struct LifcPass* pass,
                                   const struct LifcSegment* segment, struct LifcEvent* out) {
  const struct LifcLayer* layer = pass->layer;
  firing->out = out;
  firing->origin = 4 * (uintptr_t)(layer->first_neuron + segment->first) -
                   (uintptr_t)(lifc_state_of(pass, layer->voltages_at, segment) + 1);
}

LIFC_INLINE void lifc_send(struct LifcFiring* firing, const int32_t* after, int32_t value) {
  struct LifcEvent* const out = firing->out;
  out->neuron = (uint32_t)(((uintptr_t)after + firing->origin) / 4);
  out->value = value;
  firing->out = out + 1;
}

/// Steps the neuron at `voltage`, and returns the next one's. For a rule that fires, `high` is the
/// highest potential that does not and `low` the reset value. Otherwise they are the bounds.
LIFC_INLINE int32_t* lifc_fast_neuron(uint32_t loop, int32_t* voltage, int32_t inflow, int32_t leak,
                                      int32_t low, int32_t high, struct LifcFiring* firing) {
  const uint32_t rule = loop % 4;
  const int32_t previous = *voltage;
  const int leaks = !(loop & lifc_loop_no_leak) || loop >= lifc_loop_triples;
  int32_t v = lifc_add(leaks ? lifc_leak(previous, leak) : previous, inflow);
  if (rule == lifc_loop_graded) {
    v = v < low ? low : v;
    v = v > high ? high : v;
    if (v != 0) lifc_send(firing, voltage + 1, v);
  } else {
    if (rule == lifc_loop_subtract_delayed && LIFC_RARELY(previous > high))
      v = lifc_subtract(v, (int32_t)((uint32_t)high + firing->tie));
    if (LIFC_RARELY(v > high)) {
      lifc_send(firing, voltage + 1, 1);
      if (rule == lifc_loop_subtract) v = lifc_subtract(v, (int32_t)((uint32_t)high + firing->tie));
      if (rule == lifc_loop_zero) v = low;
    }
  }
  *voltage = v;
  return voltage + 1;
}

LIFC_INLINE struct LifcEvent* lifc_fast_loop(uint32_t loop, const struct LifcPass* pass,
                                             const struct LifcSegment* segment,
                                             struct LifcEvent* out) {
  const struct LifcLayer* layer = pass->layer;
  const int32_t* common = lifc_words_at(layer, segment->common_at);
  const int is_graded = loop % 4 == lifc_loop_graded, has_own_leak = loop >= lifc_loop_triples;
  const int has_current = loop / 4 == (lifc_loop_pairs + lifc_loop_variant) / 4;
  const int32_t leak = common[lifc_word_voltage_leak];
  const int32_t low = common[is_graded ? lifc_word_floor : lifc_word_reset_value];
  const int32_t high = is_graded ? layer->model.voltage.max : common[lifc_word_threshold];
  const uint32_t gain = pass->gain;
  int32_t* voltage = lifc_state_of(pass, layer->voltages_at, segment);
#if LIFC_DSP
  if (!is_graded) {
    const uint32_t size = loop < lifc_loop_pairs && (loop & lifc_loop_variant) ? 2 : 4;
    struct LifcRun run;
    run.origins[0] = layer->first_neuron + segment->first - (uintptr_t)voltage / 4;
    run.origins[1] = run.origins[0] + 1;
    run.reset = loop % 4 == lifc_loop_zero ? low : (int32_t)layer->model.fires_at_threshold;
    run.row_bytes = 4 * segment->width;
    run.end = voltage + (loop & lifc_loop_pairs ? 1 : segment->rows) * segment->width;
    run.own = lifc_words_at(layer, segment->own_at);
    run.sums = (const uint8_t*)pass->sums + segment->slot * size;
    run.voltages = voltage;
    run.out = out;
    if (has_current) {
      run.gain = gain;
      run.current_leak = 2 * (uint32_t)common[lifc_word_current_leak];
      run.voltage_leak = 2 * (uint32_t)leak;
      run.gain_or_currents = (uintptr_t)lifc_state_of(pass, layer->currents_at, segment);
    } else {
      run.leak = 2 * (uint32_t)leak;
      run.gain_or_currents = gain;
    }
    if (!(loop & lifc_loop_pairs)) {
      run.quiet = high;
      run.gap_bytes = segment->gap * size;
      run.stride_bytes = layer->stride * size;
    }
    return lifc_run(loop, &run);
  }
#endif
  struct LifcFiring firing;
  lifc_start_firing(&firing, pass, segment, out);
  firing.tie = layer->model.fires_at_threshold;

  if (loop & lifc_loop_pairs) {
    const uint32_t* sum = pass->sums + segment->slot;
    const int32_t* own = lifc_words_at(layer, segment->own_at);
    int32_t* current = lifc_state_of(pass, layer->currents_at, segment);
    const int32_t current_leak = common[lifc_word_current_leak];
    const int32_t* const end = voltage + segment->width;
#define LIFC_NEURON                                                                   \
  {                                                                                   \
    const int32_t quiet = is_graded ? high : own[1];                                  \
    int32_t inflow = (int32_t)((uint32_t)own[0] + *sum++ * gain);                     \
    const int32_t own_leak = has_own_leak ? own[2] : leak;                            \
    own += has_own_leak ? 3 : 2;                                                      \
    if (has_current) {                                                                \
      *current = inflow = lifc_add(lifc_leak(*current, current_leak), inflow);        \
      ++current;                                                                      \
    }                                                                                 \
    voltage = lifc_fast_neuron(loop, voltage, inflow, own_leak, low, quiet, &firing); \
  }
    if (segment->width % 2 != 0) LIFC_NEURON
    while (voltage != end) {
      LIFC_NEURON LIFC_NEURON
    }
#undef LIFC_NEURON
    return firing.out;
  }

  const uint32_t size = loop & lifc_loop_variant ? 2 : 4, stride = layer->stride * size;
  const uint8_t* sums = (const uint8_t*)pass->sums;
  const uint32_t* bias = (const uint32_t*)lifc_part_of(layer, segment->own_at);
  uintptr_t sum = (uintptr_t)(sums + segment->slot * size);
  for (uint32_t rows = segment->rows; rows > 0; --rows, sum += segment->gap * size) {
    const int32_t* const end = voltage + segment->width;
    do {
      const uint32_t term =
          size == 2 ? (uint32_t)(int32_t) * (const LifcNarrowSum*)sum : *(const uint32_t*)sum;
      sum += stride;
      voltage = lifc_fast_neuron(loop, voltage, (int32_t)(*bias++ + term * gain), leak, low, high,
                                 &firing);
    } while (voltage != end);
  }
  return firing.out;
}

/// Takes the voltage of a neuron that fires in this step or did in the last, and returns its
/// spikes.
LIFC_INLINE int32_t lifc_fire(const struct LifcNeuronModel* model, const int32_t* words,
                              int32_t previous, int32_t* voltage) {
  const uint32_t reset = model->reset;
  const int32_t quiet = words[lifc_word_threshold];
  const int32_t threshold = (int32_t)((uint32_t)quiet + model->fires_at_threshold);
  int32_t tested = *voltage;
  if (previous > quiet && reset == lifc_reset_to_value_delayed)
    tested = *voltage = words[lifc_word_reset_value];
  if (previous > quiet && reset == lifc_reset_subtract_no_delay)
    tested = lifc_subtract(tested, threshold);
  if (previous > quiet && reset == lifc_reset_subtract_delayed) {
    tested = lifc_subtract(tested, threshold);
    tested = *voltage = tested < words[lifc_word_floor] ? words[lifc_word_floor] : tested;
  }
  if (tested <= quiet) return 0;
  int32_t spikes = model->message == lifc_message_count ? tested / threshold : 1;
  if (spikes > model->max_spikes) spikes = model->max_spikes;
  if (reset == lifc_reset_to_value) *voltage = words[lifc_word_reset_value];
  if (reset == lifc_reset_subtract || reset == lifc_reset_subtract_no_delay)
    *voltage = lifc_subtract(*voltage, threshold * spikes);
  return spikes;
}

/// Keeps what a spike needs out of the loop's registers.
LIFC_APART void lifc_fire_and_send(struct LifcFiring* firing, const int32_t* words,
                                   int32_t* voltage, int32_t potential) {
  const int32_t spikes = lifc_fire(firing->model, words, *voltage, &potential);
  *voltage = potential;
  if (spikes != 0) lifc_send(firing, voltage + 1, spikes);
}

LIFC_INLINE void lifc_each_neuron(const struct LifcPass* pass, const struct LifcSegment* segment,
                                  struct LifcFiring* firing, int has_current, int looks_back) {
  const struct LifcLayer* layer = pass->layer;
  const uint32_t step = segment->own_words, stride = 4 * layer->stride, gain = pass->gain;
  const int32_t* words = lifc_words_at(layer, step > 0 ? segment->own_at : segment->common_at);
  int32_t* voltage = lifc_state_of(pass, layer->voltages_at, segment);
  int32_t* current = lifc_state_of(pass, layer->currents_at, segment);
  uintptr_t sum = (uintptr_t)(pass->sums + segment->slot);
  for (uint32_t rows = segment->rows; rows > 0; --rows, sum += 4 * segment->gap) {
    const int32_t* const end = voltage + segment->width;
    do {
      int32_t inflow = (int32_t)((uint32_t)words[lifc_word_bias] + *(const uint32_t*)sum * gain);
      if (has_current) {
        *current = inflow = lifc_add(lifc_leak(*current, words[lifc_word_current_leak]), inflow);
        ++current;
      }
      const int32_t previous = *voltage, quiet = words[lifc_word_threshold];
      int32_t v = lifc_add(lifc_leak(previous, words[lifc_word_voltage_leak]), inflow);
      if (v < words[lifc_word_floor]) v = words[lifc_word_floor];
      if (LIFC_RARELY(v > quiet || (looks_back && previous > quiet))) {
        lifc_fire_and_send(firing, words, voltage, v);
      } else {
        *voltage = v;
      }
      sum += stride;
      words += step;
    } while (++voltage != end);
  }
}

/// The neurons have their words up to the floor either all in common, or all of their own.
LIFC_APART struct LifcEvent* lifc_loop_over_each(const struct LifcPass* pass,
                                                 const struct LifcSegment* segment,
                                                 struct LifcEvent* out) {
  const struct LifcNeuronModel* model = &pass->layer->model;
  struct LifcFiring firing;
  lifc_start_firing(&firing, pass, segment, out);
  firing.model = model;
  if (model->parts & lifc_part_current) {
    lifc_each_neuron(pass, segment, &firing, 1, 1);
  } else if (model->reset == lifc_reset_subtract || model->reset == lifc_reset_to_value) {
    lifc_each_neuron(pass, segment, &firing, 0, 0);
  } else {
    lifc_each_neuron(pass, segment, &firing, 0, 1);
  }
  return firing.out;
}

/// The neurons have their words either all in common, or all of their own.
LIFC_APART struct LifcEvent* lifc_general_loop(const struct LifcPass* pass,
                                               const struct LifcSegment* segment,
                                               struct LifcEvent* out) {
  const struct LifcLayer* layer = pass->layer;
  const uint32_t step = segment->own_words, parts = layer->model.parts;
  const int32_t* words = lifc_words_at(layer, step > 0 ? segment->own_at : segment->common_at);
  const uint32_t* terms = (const uint32_t*)lifc_part_of(layer, layer->terms_at);
  int32_t* const voltages = lifc_state_of(pass, layer->voltages_at, segment);
  int32_t* const currents = lifc_state_of(pass, layer->currents_at, segment);
  int32_t* const adaptations = lifc_state_of(pass, layer->adaptations_at, segment);
  for (uint32_t i = 0, row = 0, slot = segment->slot; row < segment->rows; ++row) {
    for (uint32_t x = 0; x < segment->width; ++x, ++i, slot += layer->stride, words += step) {
      struct LifcNeuronState state;
      state.voltage = voltages[i];
      state.current = parts & lifc_part_current ? currents[i] : 0;
      state.adaptation = parts & lifc_part_adaptation ? adaptations[i] : 0;
      state.spiked = parts & lifc_part_adaptation ? adaptations[layer->neurons + i] : 0;
      const uint32_t drive = (uint32_t)words[lifc_word_bias] + pass->sums[slot] * pass->gain;
      out->neuron = layer->first_neuron + segment->first + i;
      out->value = lifc_neuron_step(&layer->model, terms, words, &state, (int32_t)drive);
      out += out->value != 0;
      voltages[i] = state.voltage;
      if (parts & lifc_part_current) currents[i] = state.current;
      if (parts & lifc_part_adaptation)
        adaptations[i] = state.adaptation, adaptations[layer->neurons + i] = state.spiked;
    }
    slot += segment->gap;
  }
  return out;
}

// clang-format off
#define LIFC_FAST_LOOPS(X) \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
  X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) \
  X(28) X(29) X(30) X(31)
// clang-format on

#define LIFC_DEFINE_LOOP(n)                                                                    \
  LIFC_APART struct LifcEvent* lifc_loop_##n(                                                  \
      const struct LifcPass* pass, const struct LifcSegment* segment, struct LifcEvent* out) { \
    return lifc_fast_loop(n, pass, segment, out);                                              \
  }
LIFC_FAST_LOOPS(LIFC_DEFINE_LOOP)

/// Steps a segment's neurons, and returns the end of the events that they have written to `out`.
LIFC_INLINE struct LifcEvent* lifc_step_segment(const struct LifcPass* pass,
                                                const struct LifcSegment* segment,
                                                struct LifcEvent* out) {
#define LIFC_CASE(n, function) \
  case n:                      \
    return (uint64_t)LIFC_LOOPS >> (n)&1 ? function(pass, segment, out) : out;
#define LIFC_FAST_CASE(n) LIFC_CASE(n, lifc_loop_##n)
  switch (segment->loop) {
    LIFC_FAST_LOOPS(LIFC_FAST_CASE)
    LIFC_CASE(lifc_loop_each, lifc_loop_over_each)
    LIFC_CASE(lifc_loop_general, lifc_general_loop)
    default:
      return out;
  }
}
