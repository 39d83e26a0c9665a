#pragma once

// lifc's integer neuron as a custom neuron model of py-spinnaker2. It replaces the file of this
// name in a copy of the SDK's lif_neuron, and keeps the fields that the SDK's neuron.c uses.

#include <stdint.h>

#include "backends/c/kernels/neuron.h"
#include "neuron_model.h"

enum { lifc_bias_slots = 3 };

typedef struct neuron_t {
  /// What the SDK compares with `threshold` and records.
  REAL V_membrane;
  /// Counts the ticks, since it is the one integer that the SDK zeroes before a run.
  int32_t refract_timer;
  struct LifcNeuronState state;
} neuron_t;

struct LifcRange {
  int32_t min;
  int32_t max;
};

struct LifcTimedBias {
  int32_t value;
  int32_t first_step;
};

/// In the order of `default_params` in lifc_integer.py.
struct neuron_params_t {
  REAL threshold;
  REAL V_init;
  int32_t start_tick;
  /// The drive is the sum of the weights times 2^sum_shift, rounded down, plus the biases.
  int32_t sum_shift;
  struct LifcTimedBias biases[lifc_bias_slots];
  struct LifcRange drive;
  struct LifcRange current;
  struct LifcRange voltage;
  int32_t has_current;
  int32_t message;
  int32_t reset_rule;
  int32_t fires_at_threshold;
  int32_t current_keep;
  int32_t voltage_keep;
  int32_t voltage_bias;
  int32_t firing_threshold;
  int32_t reset_value;
  int32_t initial_voltage;
};
