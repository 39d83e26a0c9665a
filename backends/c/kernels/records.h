#pragma once

// A layer is some consecutive neurons of a population, with all the synapses onto them. Its table
// is constant, little-endian and holds offsets in bytes (named `_at`), never pointers. Its state is
// words of RAM.

#include <stdint.h>

#include "neuron.h"

/// A message other than zero.
struct LifcEvent {
  /// In its population, or input.
  uint32_t neuron;
  int32_t value;
};

/// How the rings and biases become the neurons' drives.
enum LifcSumming {
  lifc_summing_none,      ///< the neurons read the only ring
  lifc_summing_wrapping,  ///< in 32 bits, which is known to give the bounded drive
  lifc_summing_exact,     ///< in 64 bits, and then bounded
};

/// The start of a table. The state is LifcLayerState, the byte offset of each ring's open place,
/// and then the arrays that this names.
struct LifcLayer {
  uint32_t table_bytes;
  uint32_t state_bytes;
  uint32_t first_neuron;
  uint32_t neurons;
  /// An array of sums has this many, a multiple of 16. Segments say where each neuron's is.
  uint32_t slots;
  /// Slots from one neuron of a row to the next.
  uint32_t stride;
  uint32_t summing;  ///< a LifcSumming
  /// From this step on, every bias has begun.
  uint32_t steady_step;
  /// Unless the period is 0, the state is zeroed before each step with that phase.
  uint32_t clearing_period;
  uint32_t clearing_phase;
  // In the table.
  uint32_t segments, segments_at;
  uint32_t rings, rings_at;
  uint32_t projections, projections_at;
  /// Each is its first step, and int32_t[slots].
  uint32_t biases, biases_at;
  uint32_t terms_at;
  // In the state: int32_t[neurons] each, two for an adaptation, and int32_t[slots] of drives.
  uint32_t voltages_at, currents_at, adaptations_at, drives_at;
  struct LifcNeuronModel model;
};

struct LifcLayerState {
  /// It stops at the table's `steady_step`, so it never wraps.
  uint32_t step;
  uint32_t phase;
};

/// Which loop steps a segment: a kind, plus for the first two a rule, plus flags. There,
/// neurons that fire keep at least half of each state.
enum LifcLoop {
  lifc_loop_subtract = 0,
  lifc_loop_subtract_delayed = 1,
  lifc_loop_zero = 2,
  lifc_loop_graded = 3,
  /// It reads 16-bit sums if its neurons are alike, and otherwise has a current.
  lifc_loop_variant = 4,
  lifc_loop_no_leak = 8,
  /// The neurons differ only in their biases.
  lifc_loop_alike = 0,
  /// Neighbouring slots, and a bias and a threshold for each.
  lifc_loop_pairs = 16,
  /// The same without a current, and with a leak for each too.
  lifc_loop_triples = 28,
  /// Any parameters and rule, in 32-bit arithmetic that saturates.
  lifc_loop_each = 32,
  lifc_loop_general = 33,
  lifc_loops,
};

/// Consecutive neurons, in rows of sums. All loops but the general one hold the threshold as the
/// highest potential that does not fire.
struct LifcSegment {
  uint32_t loop;  ///< a LifcLoop
  uint32_t first;
  uint32_t rows;
  uint32_t width;
  uint32_t slot;
  /// Slots that are skipped after each row.
  uint32_t gap;
  /// Each neuron has so many first LifcWords of its own. The others are the common ones.
  uint32_t own_words;
  uint32_t own_at;
  uint32_t common_at;
};

/// Sums on their way, with a place for each step of the delay. A sum adds (sum << up) >> down.
struct LifcRing {
  uint32_t at;
  uint32_t place_bytes;
  uint32_t bytes;
  uint32_t up;
  uint32_t down;
  /// Whether the sums have 16 bits.
  uint32_t is_narrow;
  /// Whether it holds nothing but the sums of an input, which are kept while that repeats.
  uint32_t holds_input;
};

enum LifcTurn {
  lifc_turn_others = 1,
  lifc_turn_inputs = 2,
  /// With the last: the input is taken to send what it sent in the last step.
  lifc_turn_repeating = 4,
};

/// Weights are two's complement, packed from the lowest bit up, and followed by `lifc_spare_bytes`.
enum LifcForm {
  /// [sources][lifc_row_bytes], for messages that are all 1, and weights of 2, 4 or 8 bits.
  lifc_form_spike_rows,
  /// The same, for any messages and bits.
  lifc_form_rows,
  /// [sources / 2][neurons / 2][2]: for each of two sources, the weight onto one neuron plus 256
  /// times that onto the next, in 16 bits. Messages fit 16 bits.
  lifc_form_pairs,
  /// uint32_t[rows] ascending sources; uint32_t[rows + 1] the first synapse of each; packed
  /// synapses, each a slot below a weight.
  lifc_form_sparse,
  /// LifcConvolution; [channels][group_inputs][rows.kernel][columns.kernel].
  lifc_form_convolution,
  /// LifcScatter; LifcReach[height]; LifcReach[width]; a block of weights for each input channel.
  lifc_form_scatter,
  /// The same onto narrow sums, for messages that are all 1 and weights of 8 bits. Each four are in
  /// the order 0, 2, 1, 3, and offsets count bytes.
  lifc_form_spike_scatter,
  lifc_forms,
};

enum { lifc_spare_bytes = 32, lifc_most_pairs = 96 };

struct LifcProjection {
  /// A number that the caller gives meaning.
  uint32_t source;
  uint32_t sources;
  uint32_t form;  ///< a LifcForm
  uint32_t weight_bits;
  uint32_t synapses_at;
  uint32_t ring;
  /// What rows and pairs multiply their sums by, so that several can share a ring. At most 2^14.
  uint32_t gain;
  /// Of a sparse form its rows, of pairs how many can be summed within 24 bits, and of a scatter
  /// whether its messages fit 16 bits.
  uint32_t count;
};

/// Output o and tap k read input o * stride + k * dilation - padding.
struct LifcAxis {
  uint32_t input;
  uint32_t output;
  uint32_t kernel;
  uint32_t stride;
  uint32_t dilation;
  uint32_t padding;
  /// The taps that read one input lie this far apart, and so do their outputs.
  uint32_t tap_step;
  uint32_t output_step;
};

struct LifcConvolution {
  /// The output channels that have neurons in this layer.
  uint32_t first_channel;
  uint32_t channels;
  /// Channels in one group.
  uint32_t group_inputs;
  uint32_t group_outputs;
  struct LifcAxis rows;
  struct LifcAxis columns;
};

/// A convolution whose sums have their channels last, so that an event adds a few runs of weights
/// to as many runs of sums.
struct LifcScatter {
  uint32_t height;
  uint32_t width;
  uint32_t channel_weights;
  /// From one run to the next.
  uint32_t sums_pitch;
  uint32_t weights_pitch;
};

/// Of a row of the input, or of a column. An event adds up the offsets of both.
struct LifcReach {
  /// That of the sums, plus 2^16 times that of the weights.
  uint32_t offsets;
  /// A row's runs, or the fours of weights in a column's run.
  uint32_t count;
};

/// A row has an even number of weights.
static inline uint32_t lifc_row_bytes(uint32_t neurons, uint32_t bits) {
  return ((neurons + neurons % 2) * bits + 7) / 8;
}

/// The bits in which a sparse synapse names its slot.
static inline uint32_t lifc_slot_bits(uint32_t slots) { return slots <= 1024 ? 10 : 16; }

static inline const void* lifc_part_of(const struct LifcLayer* layer, uint32_t at) {
  return (const uint8_t*)layer + at;
}
