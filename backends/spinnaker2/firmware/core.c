#include "core.h"

#include "synapses.h"

/// Neurons whose drives are summed together, on the stack.
enum { block_neurons = 64 };

static const struct LifcNeuronParameters* parameters_of(const struct LifcCore* core) {
  return (const struct LifcNeuronParameters*)(core + 1);
}

/// The sums that arrive at time `now`. Once read, their place takes those that are sent at `now`.
static uint32_t* sums_of(struct LifcCoreMemory core, const struct LifcProjection* projection,
                         uint32_t now) {
  return (uint32_t*)((uint8_t*)core.state + projection->sums_at) +
         now % projection->delay_steps * core.table->neurons;
}

/// Points `extras` at the first neuron's, and returns it. Returns null if the core has none.
static struct LifcNeuronExtras* first_extras(struct LifcCoreMemory core,
                                             struct LifcNeuronExtras* extras) {
  const struct LifcCore* table = core.table;
  if (!(table->model.parts & lifc_part_extras)) return 0;
  extras->shared = lifc_extras(table);
  extras->terms = lifc_terms(extras->shared);
  extras->words = (const int32_t*)extras->terms -
                  table->neurons * (lifc_first_factor_word + extras->shared->terms);
  extras->state =
      (struct LifcExtraState*)((uint8_t*)core.state + table->state_bytes) - table->neurons;
  return extras;
}

static void next_extras(struct LifcNeuronExtras* extras) {
  extras->words += lifc_first_factor_word + extras->shared->terms;
  ++extras->state;
}

void lifc_core_reset(struct LifcCoreMemory core) {
  const uint32_t neurons = core.table->neurons;
  for (uint32_t i = 0; i < neurons; ++i)
    lifc_neurons(core)[i] = parameters_of(core.table)[i].initial;
  core.state->events = 0;
  const uint32_t words = core.table->state_bytes / 4;
  for (uint32_t k = (uint32_t)lifc_sums_at(neurons) / 4; k < words; ++k)
    ((uint32_t*)core.state)[k] = 0;
  struct LifcNeuronExtras extras;
  if (!first_extras(core, &extras)) return;
  for (uint32_t i = 0; i < neurons; ++i, next_extras(&extras))
    extras.state->adaptation = extras.words[lifc_initial_adaptation_word];
}

static void sum_drives(struct LifcCoreMemory core, uint32_t now, uint32_t first, uint32_t count,
                       int64_t* drives) {
  const struct LifcCore* table = core.table;
  for (uint32_t i = 0; i < count; ++i) drives[i] = 0;
  const int32_t* bias = (const int32_t*)(parameters_of(table) + table->neurons);
  for (uint32_t b = 0; b < table->biases; ++b, bias += 1 + table->neurons) {
    if (now - table->start_step < (uint32_t)bias[0]) break;
    for (uint32_t i = 0; i < count; ++i) drives[i] += bias[1 + first + i];
  }
  for (uint32_t p = 0; p < table->projections; ++p) {
    const struct LifcProjection* projection = lifc_projections(table) + p;
    const uint32_t* sums = sums_of(core, projection, now) + first;
    const int up = projection->shift > 0 ? projection->shift : 0;
    const int down = up - projection->shift;
    for (uint32_t i = 0; i < count; ++i) drives[i] += (int32_t)(sums[i] << up) >> down;
  }
}

static void step_neurons(struct LifcCoreMemory core, uint32_t now) {
  const struct LifcCore* table = core.table;
  const struct LifcNeuronParameters* parameters = parameters_of(table);
  struct LifcNeuronState* neurons = lifc_neurons(core);
  struct LifcEvent* outbox = lifc_outbox(core);
  struct LifcNeuronExtras room;
  struct LifcNeuronExtras* extras = first_extras(core, &room);
  uint32_t events = 0;
  for (uint32_t first = 0; first < table->neurons; first += block_neurons) {
    const uint32_t left = table->neurons - first;
    const uint32_t count = left < block_neurons ? left : block_neurons;
    int64_t drives[block_neurons];
    sum_drives(core, now, first, count, drives);
    for (uint32_t i = first; i < first + count; ++i) {
      const int32_t message =
          lifc_neuron_step(&table->model, parameters + i, neurons + i, extras, drives[i - first]);
      if (extras) next_extras(extras);
      outbox[events] = (struct LifcEvent){table->first_neuron + i, message};
      events += message != 0;
    }
  }
  core.state->events = events;
}

void lifc_core_update(struct LifcCoreMemory core, uint32_t now, uint32_t steps,
                      bool input_repeats) {
  core.state->events = 0;
  if (lifc_is_active(core.table, now, steps)) step_neurons(core, now);
  const uint32_t neurons = core.table->neurons;
  for (uint32_t p = 0; p < core.table->projections; ++p) {
    const struct LifcProjection* projection = lifc_projections(core.table) + p;
    uint32_t* sums = sums_of(core, projection, now);
    if (input_repeats && projection->source > lifc_input_source - lifc_inputs) {
      const uint32_t* last = sums_of(core, projection, now - 1);
      for (uint32_t i = 0; i < neurons; ++i) sums[i] = last[i];
    } else {
      for (uint32_t i = 0; i < neurons; ++i) sums[i] = 0;
    }
  }
}

void lifc_core_receive(struct LifcCoreMemory core, uint32_t now, uint32_t key,
                       const struct LifcEvent* events, uint32_t count) {
  for (uint32_t p = 0; p < core.table->projections; ++p) {
    const struct LifcProjection* projection = lifc_projections(core.table) + p;
    if (projection->source == key >> lifc_part_bits)
      lifc_add_events(core.table, projection, events, count, sums_of(core, projection, now));
  }
}
