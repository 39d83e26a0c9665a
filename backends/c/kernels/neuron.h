#pragma once

// The integer neuron with every feature of the IR. It depends on nothing else.

#include <stdint.h>

/// What a neuron sends.
enum LifcMessage {
  lifc_message_graded,  ///< its voltage; it never fires
  lifc_message_spike,   ///< 1 when it fires
  lifc_message_count,   ///< how many whole thresholds it holds; thresholds must be positive
  lifc_message_delta,   ///< the change of its activation; the adaptation holds what it last sent
};

enum LifcReset {
  lifc_reset_subtract,           ///< subtract the threshold at once
  lifc_reset_subtract_delayed,   ///< subtract it in the next step
  lifc_reset_subtract_no_delay,  ///< subtract it at once, and discount what was left above it
  lifc_reset_to_value,
  lifc_reset_none,
  lifc_reset_to_value_delayed,  ///< take the value in the next step, whatever comes in
};

/// What happens to a sum outside its bounds. All but the first wrap it to 32 bits beforehand.
enum LifcOverflow {
  lifc_overflow_saturate_exact,
  lifc_overflow_saturate,
  lifc_overflow_wrap,  ///< move by the width of the range, once
  lifc_overflow_keep,
};

struct LifcBounds {
  int32_t min;
  int32_t max;
  uint32_t overflow;  ///< a LifcOverflow
};

/// Bits for what a population has beyond a voltage that decays toward zero.
enum LifcPart {
  lifc_part_current = 1,
  lifc_part_floor = 2,
  lifc_part_adaptation = 4,
  lifc_part_nearest_current = 8,
  lifc_part_nearest_voltage = 16,
  lifc_part_rectified_delta = 32,
};

/// A term adds factor * source / 2^lifc_factor_bits to a sum, which then rounds to nearest.
enum { lifc_factor_bits = 24, lifc_most_terms = 24 };

/// A term is its target (the voltage, the adaptation, this step's threshold), plus 4 times its
/// source (the voltage, the adaptation, the current, one), plus this if it follows only a spike.
enum { lifc_term_after_spike = 16 };

/// What the neurons of a population share.
struct LifcNeuronModel {
  struct LifcBounds drive;
  struct LifcBounds current;
  struct LifcBounds voltage;
  uint32_t parts;    ///< LifcPart bits
  uint32_t message;  ///< a LifcMessage
  uint32_t reset;    ///< a LifcReset
  uint32_t fires_at_threshold;
  uint32_t drive_shift;
  int32_t max_spikes;
  uint32_t terms;
  uint32_t delta_shift;
};

/// A neuron's parameters are words in this order. A leak is (the share that is kept - 1) * 2^31.
enum LifcWord {
  lifc_word_bias,
  lifc_word_threshold,
  lifc_word_voltage_leak,
  lifc_word_reset_value,
  lifc_word_current_leak,
  lifc_word_floor,
  lifc_word_initial_voltage,
  lifc_word_initial_current,
  lifc_word_voltage_bias,
  lifc_word_initial_adaptation,
  lifc_word_first_factor,  ///< one for each term
};

struct LifcNeuronState {
  int32_t current;
  int32_t voltage;
  int32_t adaptation;
  int32_t spiked;
};

static inline int32_t lifc_bounded(int64_t sum, const struct LifcBounds* bounds) {
  if (bounds->overflow != lifc_overflow_saturate_exact) sum = (int32_t)sum;
  if ((bounds->min <= sum && sum <= bounds->max) || bounds->overflow == lifc_overflow_keep)
    return (int32_t)sum;
  if (bounds->overflow != lifc_overflow_wrap) return sum < bounds->min ? bounds->min : bounds->max;
  const int64_t width = (int64_t)bounds->max - bounds->min + 1;
  return (int32_t)(sum < bounds->min ? sum + width : sum - width);
}

static inline int32_t lifc_decayed(int32_t state, int32_t leak, uint32_t to_nearest) {
  const int64_t rounding = to_nearest ? 1 << 30 : state < 0 ? INT32_MAX : 0;
  return (int32_t)(state + (((int64_t)state * leak + rounding) >> 31));
}

static inline int32_t lifc_spikes_at(const struct LifcNeuronModel* model, int32_t threshold,
                                     int64_t potential) {
  if (potential + model->fires_at_threshold <= threshold) return 0;
  if (model->message != lifc_message_count) return 1;
  // A count's threshold is positive and only ever lowers the potential, so this fits 32 bits and
  // the Cortex-M4 divides in one instruction.
  const int32_t count = (int32_t)potential / threshold;
  return count > model->max_spikes ? model->max_spikes : count;
}

static inline int32_t lifc_floored(const struct LifcNeuronModel* model, const int32_t* words,
                                   int64_t sum) {
  if ((model->parts & lifc_part_floor) && sum < words[lifc_word_floor])
    sum = words[lifc_word_floor];
  return lifc_bounded(sum, &model->voltage);
}

/// Takes one step with a drive that is within its bounds, and returns the neuron's message.
static inline int32_t lifc_neuron_step(const struct LifcNeuronModel* model, const uint32_t* terms,
                                       const int32_t* words, struct LifcNeuronState* state,
                                       int32_t drive) {
  int64_t inflow = (int64_t)drive * (int32_t)(1U << model->drive_shift);
  if (model->parts & lifc_part_current) {
    inflow += lifc_decayed(state->current, words[lifc_word_current_leak],
                           model->parts & lifc_part_nearest_current);
    inflow = state->current = lifc_bounded(inflow, &model->current);
  }

  const int32_t previous = state->voltage;
  int64_t sum = inflow + words[lifc_word_voltage_bias] +
                lifc_decayed(previous, words[lifc_word_voltage_leak],
                             model->parts & lifc_part_nearest_voltage);
  int64_t rise = 0;
  if ((model->parts & lifc_part_adaptation) && model->message != lifc_message_delta) {
    const int64_t sources[4] = {previous, state->adaptation, inflow, 1 << lifc_factor_bits};
    uint64_t sums[3];
    sums[0] = sums[1] = sums[2] = 1 << (lifc_factor_bits - 1);
    for (uint32_t k = 0; k < model->terms; ++k) {
      if (state->spiked || !(terms[k] & lifc_term_after_spike))
        sums[terms[k] % 4] +=
            (uint64_t)words[lifc_word_first_factor + k] * (uint64_t)sources[terms[k] / 4 % 4];
    }
    sum += (int64_t)sums[0] >> lifc_factor_bits;
    state->adaptation = lifc_bounded((int64_t)sums[1] >> lifc_factor_bits, &model->voltage);
    rise = (int64_t)sums[2] >> lifc_factor_bits;
  }
  int32_t voltage = lifc_floored(model, words, sum);
  if (model->message == lifc_message_graded) return state->voltage = voltage;

  const int32_t threshold = words[lifc_word_threshold];
  if (model->message == lifc_message_delta) {
    state->voltage = voltage;
    if (voltage < 0 && (model->parts & lifc_part_rectified_delta)) voltage = 0;
    const uint32_t change = (uint32_t)voltage - (uint32_t)state->adaptation;
    if ((int32_t)((int32_t)change < 0 ? 0 - change : change) < threshold) return 0;
    state->adaptation = voltage;
    return (int32_t)change >> model->delta_shift;
  }
  const uint32_t reset = model->reset;
  int64_t potential = voltage - rise;
  if (reset == lifc_reset_subtract_delayed || reset == lifc_reset_subtract_no_delay) {
    potential -= (int64_t)threshold * lifc_spikes_at(model, threshold, previous);
    if (reset == lifc_reset_subtract_delayed)
      potential = voltage = lifc_floored(model, words, potential);
  } else if (reset == lifc_reset_to_value_delayed && lifc_spikes_at(model, threshold, previous)) {
    potential = voltage = words[lifc_word_reset_value];
  }

  const int32_t spikes = lifc_spikes_at(model, threshold, potential);
  if (spikes != 0) {
    if (reset == lifc_reset_to_value) voltage = words[lifc_word_reset_value];
    if (reset == lifc_reset_subtract || reset == lifc_reset_subtract_no_delay)
      voltage = lifc_bounded(voltage - (int64_t)threshold * spikes, &model->voltage);
  }
  state->spiked = spikes != 0;
  state->voltage = voltage;
  return spikes;
}
