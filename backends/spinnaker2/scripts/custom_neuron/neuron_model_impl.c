#include "neuron_model_impl.h"

// Included, so that the SDK's CMakeLists.txt needs no further source.
#include "firmware/neuron.c"  // NOLINT(bugprone-suspicious-include)

/// The SDK records a float, whose 24 bits are too few. So the potential is recorded as the bit
/// pattern of -2.0 plus the potential: a normal, negative number, which never reaches the SDK's
/// threshold. A potential beyond the limit is recorded as the limit, and the script refuses that.
static REAL recorded(int32_t potential) {
  const int32_t limit = (1 << 30) - (1 << 24);
  const struct LifcBounds range = {-limit, limit};
  const union {
    uint32_t bits;
    REAL value;
  } record = {0xC0000000U + (uint32_t)saturate(potential, range)};
  return record.value;
}

static int32_t take_step(const neuron_params_t* params, struct LifcNeuronState* state, int32_t step,
                         int64_t sum) {
  const struct LifcNeuronModel model = {.drive = params->drive,
                                        .current = params->current,
                                        .voltage = params->voltage,
                                        .parts = params->has_current ? lifc_part_current : 0,
                                        .message = (uint8_t)params->message,
                                        .reset = (uint8_t)params->reset_rule,
                                        .fires_at_threshold = (uint8_t)params->fires_at_threshold};
  const struct LifcNeuronParameters own = {.current_keep = (uint16_t)params->current_keep,
                                           .voltage_keep = (uint16_t)params->voltage_keep,
                                           .voltage_bias = params->voltage_bias,
                                           .threshold = params->firing_threshold,
                                           .reset_value = params->reset_value,
                                           .initial = {0, params->initial_voltage}};
  if (step == 0) *state = own.initial;
  const int32_t shift = params->sum_shift;
  int64_t drive = shift >= 0 ? sum * ((int64_t)1 << shift) : sum >> -shift;
  for (int slot = 0; slot < lifc_bias_slots; ++slot) {
    if (step >= params->biases[slot].first_step) drive += params->biases[slot].value;
  }
  return lifc_neuron_step(&model, &own, state, 0, drive);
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
