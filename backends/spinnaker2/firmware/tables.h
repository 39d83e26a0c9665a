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

#include "backends/c/kernels/records.h"

enum {
  lifc_tables_magic = 0x3253464c,  // "LFS2"
  lifc_tables_version = 2,
  lifc_id_bytes = 64,
  /// One core's table and state together.
  lifc_core_bytes = 92 * 1024,
  lifc_core_neurons = 1024,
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
  /// That every core takes for one sample, or 0 if there is no end.
  uint32_t steps;
  /// Whether the cores can keep the sums of an input that repeats.
  uint32_t holds_input;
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

/// A core's table is this and then its layer's. Its state is LifcCoreState, the layer's, and a
/// LifcEvent for each neuron: what it sends in this step.
struct LifcCore {
  /// From the end of the tables.
  uint32_t state_at;
  uint32_t chip;
  uint32_t key;
  uint32_t start_step;
  /// The source of a projection is a population or an input, as in a key.
  struct LifcLayer layer;
};

struct LifcCoreState {
  /// LifcWatch bits.
  uint32_t watch;
  uint32_t events;
};

static inline uint64_t lifc_core_table_bytes(const struct LifcLayer* layer) {
  return (uint64_t)(sizeof(struct LifcCore) - sizeof *layer) + layer->table_bytes;
}

static inline uint64_t lifc_core_state_bytes(const struct LifcLayer* layer) {
  return sizeof(struct LifcCoreState) + (uint64_t)layer->state_bytes +
         (uint64_t)layer->neurons * sizeof(struct LifcEvent);
}
