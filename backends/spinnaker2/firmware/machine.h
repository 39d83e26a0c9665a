#pragma once

// All cores of a network, the routers between them and the barrier. One processor runs the cores in
// turn. The tables lie at `network`, and the cores' state follows them. Every function
// requires tables that `lifc_tables_fault` has passed.

#include <stdbool.h>

#include "tables.h"

static inline const uint32_t* lifc_core_offsets(const struct LifcNetwork* network) {
  return (const uint32_t*)(network + 1);
}

static inline const struct LifcChip* lifc_chips(const struct LifcNetwork* network) {
  return (const struct LifcChip*)(lifc_core_offsets(network) + network->cores);
}

static inline const struct LifcCore* lifc_core_table(const struct LifcNetwork* network,
                                                     uint32_t index) {
  return (const struct LifcCore*)((const uint8_t*)network + lifc_core_offsets(network)[index]);
}

static inline struct LifcCoreState* lifc_core_state(struct LifcNetwork* network,
                                                    const struct LifcCore* core) {
  return (struct LifcCoreState*)((uint8_t*)network + network->table_bytes + core->state_at);
}

static inline uint32_t* lifc_layer_state(struct LifcCoreState* state) {
  return (uint32_t*)(state + 1);
}

/// The core's messages of this step, in ascending order of neuron.
static inline struct LifcEvent* lifc_outbox(const struct LifcCore* core,
                                            struct LifcCoreState* state) {
  return (struct LifcEvent*)((uint8_t*)(state + 1) + core->layer.state_bytes);
}

/// Whether the core takes a step at time `now`.
static inline bool lifc_is_active(const struct LifcCore* core, uint32_t now, uint32_t steps) {
  return now >= core->start_step && (steps == 0 || now - core->start_step < steps);
}

/// Sets the initial state, with nothing on its way.
void lifc_machine_reset(struct LifcNetwork* network);

/// Updates every core and, after the barrier, delivers what they sent. With `input_repeats`, the
/// input is taken to send what it sent in the last step.
void lifc_machine_step(struct LifcNetwork* network, uint32_t now, bool input_repeats);

/// Delivers input of the step that was last taken, in ascending order. All are below `end`.
void lifc_machine_input(struct LifcNetwork* network, uint32_t input, const struct LifcEvent* events,
                        uint32_t count, uint32_t end);
