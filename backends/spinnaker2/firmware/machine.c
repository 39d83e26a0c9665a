#include "machine.h"

#include <stddef.h>

#include "backends/c/kernels/layer.h"

/// What one sender sends in a step. Its packets share a key, so one look-up routes them all.
struct Packets {
  uint32_t key;
  const struct LifcEvent* events;
  uint32_t count;
  /// Above every neuron.
  uint32_t end;
};

static void receive(struct LifcNetwork* network, const struct LifcCore* core,
                    const struct Packets* packets) {
  const struct LifcProjection* projection = lifc_projections(&core->layer);
  for (uint32_t left = core->layer.projections; left > 0; --left, ++projection) {
    if (projection->source != packets->key >> lifc_part_bits || packets->end > projection->sources)
      continue;
    lifc_layer_receive(&core->layer, lifc_layer_state(lifc_core_state(network, core)), projection,
                       packets->events, packets->count);
  }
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
      receive(network, lifc_core_table(network, core), packets);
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

void lifc_machine_reset(struct LifcNetwork* network) {
  for (uint32_t c = 0; c < network->cores; ++c) {
    const struct LifcCore* core = lifc_core_table(network, c);
    lifc_layer_reset(&core->layer, lifc_layer_state(lifc_core_state(network, core)));
  }
}

void lifc_machine_step(struct LifcNetwork* network, uint32_t now, bool input_repeats) {
  const uint32_t turn =
      lifc_turn_others | lifc_turn_inputs | (input_repeats ? lifc_turn_repeating : 0);
  for (uint32_t c = 0; c < network->cores; ++c) {
    const struct LifcCore* core = lifc_core_table(network, c);
    struct LifcCoreState* state = lifc_core_state(network, core);
    state->events =
        lifc_is_active(core, now, network->steps)
            ? lifc_layer_step(&core->layer, lifc_layer_state(state), lifc_outbox(core, state))
            : 0;
    lifc_layer_turn(&core->layer, lifc_layer_state(state), turn);
  }
  // The barrier: no packet moves until every core has read its sums, and no core steps again until
  // every packet has arrived. Results therefore depend on neither the cores' order nor their speed.
  for (uint32_t c = 0; c < network->cores; ++c) {
    const struct LifcCore* core = lifc_core_table(network, c);
    struct LifcCoreState* state = lifc_core_state(network, core);
    const struct Packets packets = {core->key, lifc_outbox(core, state), state->events,
                                    core->layer.first_neuron + core->layer.neurons};
    multicast(network, core->chip, 0, &packets);
  }
}

void lifc_machine_input(struct LifcNetwork* network, uint32_t input, const struct LifcEvent* events,
                        uint32_t count, uint32_t end) {
  const struct Packets packets = {(lifc_input_source - input) << lifc_part_bits, events, count,
                                  end};
  multicast(network, 0, lifc_link_east, &packets);
}
