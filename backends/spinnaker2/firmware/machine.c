#include "machine.h"

#include <stddef.h>

/// What one sender sends in a step. Its packets share a key, so one look-up routes them all.
struct Packets {
  uint32_t now;
  uint32_t key;
  const struct LifcEvent* events;
  uint32_t count;
};

struct LifcCoreMemory lifc_core_memory(struct LifcNetwork* network, uint32_t index) {
  const struct LifcCore* table = lifc_core_table(network, index);
  uint8_t* state = (uint8_t*)network + network->table_bytes + table->state_at;
  return (struct LifcCoreMemory){table, (struct LifcCoreState*)state};
}

static const struct LifcRoute* find_route(const struct LifcNetwork* network,
                                          const struct LifcChip* chip, uint32_t key) {
  const struct LifcRoute* routes =
      (const struct LifcRoute*)((const uint8_t*)network + chip->routes_at);
  for (uint32_t low = 0, high = chip->routes; low < high;) {
    const uint32_t middle = (low + high) / 2;
    if ((key & routes[middle].mask) == routes[middle].key) return routes + middle;
    if (routes[middle].key < key) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return NULL;
}

/// Copies packets to the chip's cores that listen. Returns the links on which they leave it, which
/// are `heading` if the chip has no route for them.
static uint32_t pass_chip(struct LifcNetwork* network, uint32_t index, uint32_t heading,
                          const struct Packets* packets) {
  const struct LifcChip* chip = lifc_chips(network) + index;
  const struct LifcRoute* route = find_route(network, chip, packets->key);
  if (route == NULL) return heading;
  for (uint32_t word = 0; word < lifc_slot_words; ++word) {
    for (uint32_t slots = route->slots[word]; slots != 0; slots &= slots - 1) {
      const uint32_t core = chip->cores[32 * word + (uint32_t)__builtin_ctz(slots)];
      lifc_core_receive(lifc_core_memory(network, core), packets->now, packets->key,
                        packets->events, packets->count);
    }
  }
  return route->links;
}

static void multicast(struct LifcNetwork* network, uint32_t home, uint32_t heading,
                      const struct Packets* packets) {
  if (packets->count == 0) return;
  const uint32_t first_links = pass_chip(network, home, heading, packets);
  uint32_t links = first_links;
  for (uint32_t chip = home + 1; chip < network->chips && (links & lifc_link_east); ++chip)
    links = pass_chip(network, chip, lifc_link_east, packets);
  links = first_links;
  for (uint32_t chip = home; chip > 0 && (links & lifc_link_west); --chip)
    links = pass_chip(network, chip - 1, lifc_link_west, packets);
}

void lifc_machine_step(struct LifcNetwork* network, uint32_t now, bool input_repeats) {
  for (uint32_t c = 0; c < network->cores; ++c)
    lifc_core_update(lifc_core_memory(network, c), now, network->steps, input_repeats);
  // The barrier: no packet moves until every core has read its sums, and no core steps again until
  // every packet has arrived. Results therefore depend on neither the cores' order nor their speed.
  for (uint32_t c = 0; c < network->cores; ++c) {
    const struct LifcCoreMemory core = lifc_core_memory(network, c);
    const struct Packets packets = {now, core.table->key, lifc_outbox(core), core.state->events};
    multicast(network, core.table->chip, 0, &packets);
  }
}

void lifc_machine_input(struct LifcNetwork* network, uint32_t now, uint32_t input,
                        const struct LifcEvent* events, uint32_t count) {
  const struct Packets packets = {now, (lifc_input_source - input) << lifc_part_bits, events,
                                  count};
  multicast(network, 0, lifc_link_east, &packets);
}
