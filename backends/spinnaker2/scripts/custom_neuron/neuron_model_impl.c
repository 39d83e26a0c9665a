#include "neuron_model_impl.h"

/// The SDK records a float, whose 24 bits are too few. So the potential is recorded as the bit
/// pattern of -2.0 plus the potential: a normal, negative number, which never reaches the SDK's
/// threshold. A potential beyond the limit is recorded as the limit, and the script refuses that.
static REAL recorded(int32_t potential) {
  const int32_t limit = (1 << 30) - (1 << 24);
  const struct LifcBounds range = {-limit, limit, lifc_overflow_saturate_exact};
  const union {
    uint32_t bits;
    REAL value;
  } record = {0xC0000000U + (uint32_t)lifc_bounded(potential, &range)};
  return record.value;
}

static struct LifcBounds saturating(struct LifcRange range) {
  return (struct LifcBounds){range.min, range.max, lifc_overflow_saturate_exact};
}

/// Takes the share that is kept, in 15 bits.
static int32_t leak(int32_t keep) { return (keep - (1 << 15)) * (1 << 16); }

static int32_t take_step(const neuron_params_t* params, struct LifcNeuronState* state, int32_t step,
                         int64_t sum) {
  const struct LifcNeuronModel model = {.drive = saturating(params->drive),
                                        .current = saturating(params->current),
                                        .voltage = saturating(params->voltage),
                                        .parts = params->has_current ? lifc_part_current : 0,
                                        .message = (uint32_t)params->message,
                                        .reset = (uint32_t)params->reset_rule,
                                        .fires_at_threshold = (uint32_t)params->fires_at_threshold,
                                        .max_spikes = INT32_MAX};
  const int32_t words[lifc_word_first_factor] = {
      [lifc_word_current_leak] = leak(params->current_keep),
      [lifc_word_voltage_leak] = leak(params->voltage_keep),
      [lifc_word_voltage_bias] = params->voltage_bias,
      [lifc_word_threshold] = params->firing_threshold,
      [lifc_word_reset_value] = params->reset_value};
  if (step == 0) *state = (struct LifcNeuronState){.voltage = params->initial_voltage};
  const int32_t shift = params->sum_shift;
  int64_t drive = shift >= 0 ? sum * ((int64_t)1 << shift) : sum >> -shift;
  for (int slot = 0; slot < lifc_bias_slots; ++slot) {
    if (step >= params->biases[slot].first_step) drive += params->biases[slot].value;
  }
  return lifc_neuron_step(&model, 0, words, state, lifc_bounded(drive, &model.drive));
}

/// Both inputs are whole numbers of at most 24 bits, and the inhibition is negative.
REAL neuron_model_state_update(input_t exc_input, input_t inh_input, neuron_pointer_t neuron,
                               neuron_params_t* neuron_params) {
  const int32_t step = neuron->refract_timer++ - neuron_params->start_tick;
  if (step < 0) return neuron->V_membrane = recorded(0);
  const int32_t sum = (int32_t)exc_input + (int32_t)inh_input;
  const int32_t message = take_step(neuron_params, &neuron->state, step, sum);
  const int fires = neuron_params->message == lifc_message_spike && message != 0;
  return neuron->V_membrane =
             fires ? 2 * neuron_params->threshold : recorded(neuron->state.voltage);
}

/// The step has already applied the reset.
void neuron_model_has_spiked(neuron_pointer_t neuron, neuron_params_t* neuron_params) {
  (void)neuron_params;
  neuron->V_membrane = recorded(neuron->state.voltage);
}

REAL neuron_model_get_membrane_voltage(neuron_pointer_t neuron) { return neuron->V_membrane; }

// The SDK's interface asks for these two. Logging can make a core miss its tick, so they are
// silent.
void neuron_model_print_state_variables(neuron_pointer_t neuron) { (void)neuron; }
void neuron_model_print_parameters(neuron_pointer_t neuron) { (void)neuron; }
