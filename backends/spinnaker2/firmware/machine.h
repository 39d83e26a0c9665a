#pragma once

// All cores of a network, the routers between them and the barrier. One processor runs the cores in
// turn. The tables lie at `network`, and the cores' state follows them.

#include "core.h"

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

struct LifcCoreMemory lifc_core_memory(struct LifcNetwork* network, uint32_t index);

/// Updates every core and, after the barrier, delivers what they sent.
void lifc_machine_step(struct LifcNetwork* network, uint32_t now, bool input_repeats);

/// Delivers input of the step `now`, which must be the last one taken.
void lifc_machine_input(struct LifcNetwork* network, uint32_t now, uint32_t input,
                        const struct LifcEvent* events, uint32_t count);
