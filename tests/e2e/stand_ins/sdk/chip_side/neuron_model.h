#pragma once

// Stands in for the SDK's interface to a neuron model.

typedef float REAL;
typedef REAL input_t;
typedef struct neuron_t* neuron_pointer_t;
typedef struct neuron_params_t neuron_params_t;

REAL neuron_model_state_update(input_t exc_input, input_t inh_input, neuron_pointer_t neuron,
                               neuron_params_t* neuron_params);
void neuron_model_has_spiked(neuron_pointer_t neuron, neuron_params_t* neuron_params);
REAL neuron_model_get_membrane_voltage(neuron_pointer_t neuron);
