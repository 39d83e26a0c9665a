#pragma once

// One core. Every function requires tables that `lifc_tables_fault` has passed.

#include <stdbool.h>

#include "tables.h"

/// A core's memory: all that its code can reach.
struct LifcCoreMemory {
  const struct LifcCore* table;
  struct LifcCoreState* state;
};

static inline const struct LifcProjection* lifc_projections(const struct LifcCore* core) {
  return (const struct LifcProjection*)((const uint8_t*)core +
                                        lifc_projections_at(core->neurons, core->biases));
}

static inline struct LifcNeuronState* lifc_neurons(struct LifcCoreMemory core) {
  return (struct LifcNeuronState*)(core.state + 1);
}

static inline const struct LifcExtras* lifc_extras(const struct LifcCore* core) {
  return (const struct LifcExtras*)((const uint8_t*)core + core->table_bytes) - 1;
}

static inline const struct LifcTerm* lifc_terms(const struct LifcExtras* extras) {
  return (const struct LifcTerm*)extras - extras->terms;
}

/// The core's messages of this step, in ascending order of neuron.
static inline struct LifcEvent* lifc_outbox(struct LifcCoreMemory core) {
  return (struct LifcEvent*)(lifc_neurons(core) + core.table->neurons);
}

/// Whether the core takes one of its `steps` steps at time `now`.
static inline bool lifc_is_active(const struct LifcCore* core, uint32_t now, uint32_t steps) {
  return now >= core->start_step && now - core->start_step < steps;
}

/// Sets the initial state, with nothing on its way.
void lifc_core_reset(struct LifcCoreMemory core);

/// Steps the neurons and fills the outbox, then makes room for the packets of this step. With
/// `input_repeats`, the input is taken to send what it sent in the last step.
void lifc_core_update(struct LifcCoreMemory core, uint32_t now, uint32_t steps, bool input_repeats);

/// Takes packets that were sent with `key` at time `now`, in ascending order of neuron.
void lifc_core_receive(struct LifcCoreMemory core, uint32_t now, uint32_t key,
                       const struct LifcEvent* events, uint32_t count);
