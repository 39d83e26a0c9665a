// Stands in for the SDK's loop over a core's neurons.

#include <stdbool.h>

#include "neuron_model_impl.h"

int parameter_bytes(void) { return sizeof(neuron_params_t); }
int state_bytes(void) { return sizeof(neuron_t); }

void initialise(int count, neuron_t* neurons, const neuron_params_t* params) {
  for (int i = 0; i < count; ++i) {
    neurons[i].V_membrane = params[i].V_init;
    neurons[i].refract_timer = 0;
  }
}

void update(int count, neuron_t* neurons, neuron_params_t* params, const input_t* excitation,
            const input_t* inhibition, bool* fired, REAL* recorded) {
  for (int i = 0; i < count; ++i) {
    const REAL v = neuron_model_state_update(excitation[i], inhibition[i], &neurons[i], &params[i]);
    fired[i] = v >= params[i].threshold;
    if (fired[i]) neuron_model_has_spiked(&neurons[i], &params[i]);
    recorded[i] = neuron_model_get_membrane_voltage(&neurons[i]);
  }
}
