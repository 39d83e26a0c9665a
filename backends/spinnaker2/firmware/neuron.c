#include "neuron.h"

static int32_t saturate(int64_t sum, struct LifcBounds bounds) {
  if (sum < bounds.min) return bounds.min;
  return sum > bounds.max ? bounds.max : (int32_t)sum;
}

static int64_t decay(int32_t state, uint16_t keep) {
  return (int64_t)state * keep / (1 << lifc_decay_bits);
}

static int32_t spikes_at(const struct LifcNeuronModel* model, int32_t threshold,
                         int64_t potential) {
  if (potential + model->fires_at_threshold <= threshold) return 0;
  // A count's threshold is positive and only ever lowers the potential, so this fits 32 bits and
  // the Cortex-M4 divides in one instruction.
  return model->message == lifc_message_count ? (int32_t)potential / threshold : 1;
}

int32_t lifc_neuron_step(const struct LifcNeuronModel* model,
                         const struct LifcNeuronParameters* parameters,
                         struct LifcNeuronState* state, int64_t drive) {
  int32_t inflow = saturate(drive, model->drive);
  if (model->has_current) {
    inflow = saturate(decay(state->current, parameters->current_keep) + inflow, model->current);
    state->current = inflow;
  }
  const int32_t previous = state->voltage;
  int32_t voltage =
      saturate(decay(previous, parameters->voltage_keep) + inflow + parameters->voltage_bias,
               model->voltage);
  if (model->message == lifc_message_graded) return state->voltage = voltage;

  const int32_t threshold = parameters->threshold;
  const uint8_t reset = model->reset;
  int64_t potential = voltage;
  if (reset == lifc_reset_subtract_delayed || reset == lifc_reset_subtract_no_delay) {
    potential -= (int64_t)threshold * spikes_at(model, threshold, previous);
    if (reset == lifc_reset_subtract_delayed) {
      potential = voltage = saturate(potential, model->voltage);
    }
  }
  const int32_t spikes = spikes_at(model, threshold, potential);
  if (spikes != 0) {
    if (reset == lifc_reset_to_value) voltage = parameters->reset_value;
    if (reset == lifc_reset_subtract || reset == lifc_reset_subtract_no_delay) {
      voltage = saturate(voltage - (int64_t)threshold * spikes, model->voltage);
    }
  }
  state->voltage = voltage;
  return spikes;
}
