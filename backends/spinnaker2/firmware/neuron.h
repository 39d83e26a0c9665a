#pragma once

// The integer neuron. It depends on nothing else in the firmware.

#include <stdint.h>

/// A state decays to state * keep / 2^lifc_decay_bits in each step, rounded toward zero.
enum { lifc_decay_bits = 15 };

/// What a neuron sends.
enum LifcMessage {
  lifc_message_graded,  ///< its voltage; it never fires
  lifc_message_spike,   ///< 1 when it fires
  lifc_message_count,   ///< how many whole thresholds it holds; thresholds must be positive
};

enum LifcReset {
  lifc_reset_subtract,           ///< subtract the threshold at once
  lifc_reset_subtract_delayed,   ///< subtract it in the next step
  lifc_reset_subtract_no_delay,  ///< subtract it at once, and discount what was left above it
  lifc_reset_to_value,
  lifc_reset_none,
};

/// An exact sum saturates at these. They include zero.
struct LifcBounds {
  int32_t min;
  int32_t max;
};

/// What the neurons of a population share.
struct LifcNeuronModel {
  struct LifcBounds drive;
  struct LifcBounds current;
  struct LifcBounds voltage;
  uint8_t has_current;
  uint8_t message;  ///< a LifcMessage
  uint8_t reset;    ///< a LifcReset
  uint8_t fires_at_threshold;
};

struct LifcNeuronState {
  int32_t current;
  int32_t voltage;
};

struct LifcNeuronParameters {
  uint16_t current_keep;
  uint16_t voltage_keep;
  int32_t voltage_bias;
  int32_t threshold;
  int32_t reset_value;
  struct LifcNeuronState initial;
};

/// Takes one step with the exact sum of the neuron's inputs, and returns its message.
int32_t lifc_neuron_step(const struct LifcNeuronModel* model,
                         const struct LifcNeuronParameters* parameters,
                         struct LifcNeuronState* state, int64_t drive);
