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
  lifc_reset_to_value_delayed,  ///< take the value in the next step, whatever comes in
};

/// Bits for what a population has beyond a voltage.
enum LifcPart { lifc_part_current = 1, lifc_part_extras = 2 };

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
  uint8_t parts;    ///< LifcPart bits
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

/// A term adds factor * source / 2^lifc_factor_bits to a sum, which then rounds to nearest.
enum { lifc_factor_bits = 24 };

struct LifcTerm {
  uint8_t to;    ///< 0 the voltage, 1 the adaptation, 2 this step's threshold
  uint8_t from;  ///< 0 the voltage, 1 the adaptation, 2 the current, 3 one
  uint8_t after_spike;
  uint8_t unused;
};

/// What neurons share that have a floor, a cap on spikes or adaptation.
struct LifcExtras {
  int32_t max_spikes;
  uint32_t terms;
};

/// A neuron's own extras are words: these, and then a factor for each term.
enum { lifc_floor_word, lifc_initial_adaptation_word, lifc_first_factor_word };

struct LifcExtraState {
  int32_t adaptation;
  int32_t spiked;
};

/// One neuron's view of those.
struct LifcNeuronExtras {
  const struct LifcExtras* shared;
  const struct LifcTerm* terms;
  const int32_t* words;
  struct LifcExtraState* state;
};

/// Takes one step with the exact sum of the neuron's inputs, and returns its message. `extras` is
/// null if the neuron has none.
int32_t lifc_neuron_step(const struct LifcNeuronModel* model,
                         const struct LifcNeuronParameters* parameters,
                         struct LifcNeuronState* state, const struct LifcNeuronExtras* extras,
                         int64_t drive);
