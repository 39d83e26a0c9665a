#include "neuron.h"

static int32_t saturate(int64_t sum, struct LifcBounds bounds) {
  if (sum < bounds.min) return bounds.min;
  return sum > bounds.max ? bounds.max : (int32_t)sum;
}

static int64_t decay(int32_t state, uint16_t keep) {
  return (int64_t)state * keep / (1 << lifc_decay_bits);
}

static inline int32_t spikes_at(const struct LifcNeuronModel* model,
                                const struct LifcNeuronExtras* extras, int32_t threshold,
                                int64_t potential) {
  if (potential + model->fires_at_threshold <= threshold) return 0;
  if (model->message != lifc_message_count) return 1;
  // A count's threshold is positive and only ever lowers the potential, so this fits 32 bits and
  // the Cortex-M4 divides in one instruction.
  const int32_t count = (int32_t)potential / threshold;
  return extras && count > extras->shared->max_spikes ? extras->shared->max_spikes : count;
}

static inline int32_t limited(const struct LifcNeuronModel* model,
                              const struct LifcNeuronExtras* extras, int64_t sum) {
  if (extras && sum < extras->words[lifc_floor_word]) sum = extras->words[lifc_floor_word];
  return saturate(sum, model->voltage);
}

/// Sets the sums of the terms, by their target.
static void sum_terms(const struct LifcNeuronExtras* extras, int32_t voltage, int32_t inflow,
                      int64_t* sums) {
  const int32_t sources[4] = {voltage, extras->state->adaptation, inflow, 1 << lifc_factor_bits};
  sums[0] = sums[1] = sums[2] = 1 << (lifc_factor_bits - 1);
  for (uint32_t k = 0; k < extras->shared->terms; ++k) {
    const struct LifcTerm term = extras->terms[k];
    if (term.after_spike <= extras->state->spiked)
      sums[term.to] += (int64_t)extras->words[lifc_first_factor_word + k] * sources[term.from];
  }
  for (int k = 0; k < 3; ++k) sums[k] >>= lifc_factor_bits;
}

int32_t lifc_neuron_step(const struct LifcNeuronModel* model,
                         const struct LifcNeuronParameters* parameters,
                         struct LifcNeuronState* state, const struct LifcNeuronExtras* extras,
                         int64_t drive) {
  int32_t inflow = saturate(drive, model->drive);
  if (model->parts & lifc_part_current) {
    inflow = saturate(decay(state->current, parameters->current_keep) + inflow, model->current);
    state->current = inflow;
  }

  const int32_t previous = state->voltage;
  int64_t sum = decay(previous, parameters->voltage_keep) + inflow + parameters->voltage_bias;
  int64_t rise = 0;
  if (extras && extras->shared->terms > 0) {
    int64_t sums[3];
    sum_terms(extras, previous, inflow, sums);
    sum += sums[0];
    extras->state->adaptation = saturate(sums[1], model->voltage);
    rise = sums[2];
  }
  int32_t voltage = limited(model, extras, sum);
  if (model->message == lifc_message_graded) return state->voltage = voltage;

  const int32_t threshold = parameters->threshold;
  const uint8_t reset = model->reset;
  int64_t potential = voltage - rise;
  if (reset == lifc_reset_subtract_delayed || reset == lifc_reset_subtract_no_delay) {
    potential -= (int64_t)threshold * spikes_at(model, extras, threshold, previous);
    if (reset == lifc_reset_subtract_delayed)
      potential = voltage = limited(model, extras, potential);
  } else if (reset == lifc_reset_to_value_delayed &&
             spikes_at(model, extras, threshold, previous) != 0) {
    potential = voltage = parameters->reset_value;
  }

  const int32_t spikes = spikes_at(model, extras, threshold, potential);
  if (spikes != 0) {
    if (reset == lifc_reset_to_value) voltage = parameters->reset_value;
    if (reset == lifc_reset_subtract || reset == lifc_reset_subtract_no_delay) {
      voltage = saturate(voltage - (int64_t)threshold * spikes, model->voltage);
    }
  }
  if (extras) extras->state->spiked = spikes != 0;
  state->voltage = voltage;
  return spikes;
}
