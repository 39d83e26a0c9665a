#pragma once

// The format of tables/cores.bin, shared by the compiler and the firmware. It is little-endian and
// holds offsets in bytes (named `_at`), never pointers, so it runs wherever it is loaded:
//
//   LifcNetwork
//   uint32_t[cores]   the offset of each core's table
//   LifcChip[chips]
//   LifcRoute[]       of each chip in turn
//   each core's table in turn
//
// The cores' state follows in memory, and is not in the file.

#include <stdint.h>

#include "neuron.h"

enum {
  lifc_tables_magic = 0x3253464c,  // "LFS2"
  lifc_tables_version = 1,
  lifc_id_bytes = 64,
  /// One core's table and state together.
  lifc_core_bytes = 92 * 1024,
  /// A sparse synapse names its target in this many bits, which limits a core's neurons.
  lifc_target_bits = 10,
  lifc_max_delay_steps = 255,
  lifc_slot_words = 5,
  lifc_slots = 32 * lifc_slot_words,
  /// A packet's key is its population, or `lifc_input_source` - k for input k, above this many bits
  /// that count the population's cores. Its payload is a LifcEvent.
  lifc_part_bits = 18,
  lifc_input_source = 0x3fff,
  lifc_inputs = 64,
};

struct LifcNetwork {
  uint32_t magic;
  uint32_t version;
  /// Padded with zeros.
  char program_id[lifc_id_bytes];
  uint32_t table_bytes;
  uint32_t state_bytes;
  /// That every core takes for one sample.
  uint32_t steps;
  uint32_t cores;
  uint32_t chips;
};

/// Chips stand in a row, and the input enters the first from the west.
enum LifcLink { lifc_link_east = 1, lifc_link_west = 2 };

/// Copies the packets with (packet's key & mask) == key. A packet that matches no route of a chip
/// passes straight through it.
struct LifcRoute {
  uint32_t key;
  uint32_t mask;
  /// LifcLink bits.
  uint32_t links;
  /// A bit for each of the chip's slots.
  uint32_t slots[lifc_slot_words];
};

struct LifcChip {
  /// From the start of the file. The routes ascend by key and do not overlap.
  uint32_t routes_at;
  uint32_t routes;
  /// The index of the core in each slot that a route names.
  uint32_t cores[lifc_slots];
};

/// A core's table is
///   LifcCore
///   LifcNeuronParameters[neurons]
///   for each bias: uint32_t first step, int32_t[neurons]
///   LifcProjection[projections]
///   the synapses of each projection in turn
///   with extras: the words of each neuron, LifcTerm[terms], LifcExtras
/// and its state is
///   LifcCoreState
///   LifcNeuronState[neurons]
///   LifcEvent[neurons]                       what it sends in this step
///   uint32_t[delay_steps][neurons]           of each projection: a ring of sums on their way
///   LifcExtraState[neurons]                  with extras
struct LifcCore {
  uint32_t table_bytes;
  /// From the end of the tables.
  uint32_t state_at;
  uint32_t state_bytes;
  uint32_t chip;
  uint32_t key;
  /// In its population.
  uint32_t first_neuron;
  uint32_t neurons;
  uint32_t start_step;
  uint32_t biases;
  uint32_t projections;
  struct LifcNeuronModel model;
};

struct LifcCoreState {
  /// LifcWatch bits.
  uint32_t watch;
  uint32_t events;
};

/// A message other than zero.
struct LifcEvent {
  /// In its population, or input.
  uint32_t neuron;
  int32_t value;
};

/// Weights are two's complement, packed from the lowest bit up. Every array is padded to whole
/// words, and a packed one has a spare word, so that any field can be read with one load.
enum LifcForm {
  /// packed [rows][neurons]
  lifc_form_dense,
  /// uint32_t[rows] ascending sources; uint16_t[rows + 1] the first synapse of each; packed
  /// synapses, each a target below a weight
  lifc_form_sparse,
  /// LifcConvolution; packed [channels][group_inputs][rows.kernel][columns.kernel]
  lifc_form_convolution,
};

struct LifcProjection {
  /// A population or an input, as in a key.
  uint32_t source;
  /// How many source neurons the synapses cover.
  uint32_t rows;
  /// From the start of the core's table.
  uint32_t synapses_at;
  /// From the start of the core's state.
  uint32_t sums_at;
  uint8_t form;  ///< a LifcForm
  uint8_t weight_bits;
  uint8_t delay_steps;
  int8_t shift;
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
  /// The output channels that have neurons on this core.
  uint32_t first_channel;
  uint32_t channels;
  /// Channels in one group.
  uint32_t group_inputs;
  uint32_t group_outputs;
  struct LifcAxis rows;
  struct LifcAxis columns;
};

static inline uint64_t lifc_packed_bytes(uint64_t fields, uint32_t bits) {
  return (fields * bits + 31) / 32 * 4 + 4;
}

/// The size of a sparse projection's sources and first synapses.
static inline uint64_t lifc_sparse_index_bytes(uint64_t rows) {
  return 4 * rows + (rows + 2) / 2 * 4;
}

/// Where a core's LifcProjection array starts in its table.
static inline uint64_t lifc_projections_at(uint64_t neurons, uint64_t biases) {
  return sizeof(struct LifcCore) + neurons * sizeof(struct LifcNeuronParameters) +
         biases * (1 + neurons) * 4;
}

/// The size of the extras at the end of a core's table.
static inline uint64_t lifc_extras_bytes(uint64_t neurons, uint64_t terms) {
  return neurons * (lifc_first_factor_word + terms) * 4 + terms * sizeof(struct LifcTerm) +
         sizeof(struct LifcExtras);
}

/// Where a core's first ring starts in its state.
static inline uint64_t lifc_sums_at(uint64_t neurons) {
  return sizeof(struct LifcCoreState) +
         neurons * (sizeof(struct LifcNeuronState) + sizeof(struct LifcEvent));
}
