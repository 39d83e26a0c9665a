#include "server.h"

#include <stddef.h>

#include "machine.h"
#include "validate.h"

static enum LifcStatus load(struct LifcServer* server, const uint32_t* arguments, uint32_t count) {
  server->network = NULL;
  if (count == 0 || (uint64_t)arguments[0] + count - 1 > server->memory_bytes / 4)
    return lifc_status_bad_request;
  for (uint32_t k = 1; k < count; ++k) server->memory[arguments[0] + k - 1] = arguments[k];
  return lifc_status_done;
}

static enum LifcStatus start(struct LifcServer* server, uint32_t bytes) {
  struct LifcNetwork* network = (struct LifcNetwork*)server->memory;
  if (bytes > server->memory_bytes || lifc_tables_fault(network, bytes) != NULL ||
      network->state_bytes > server->memory_bytes - bytes) {
    return lifc_status_bad_tables;
  }
  for (uint32_t c = 0; c < network->cores; ++c)
    lifc_core_state(network, lifc_core_table(network, c))->watch = 0;
  server->network = network;
  server->in_sample = false;
  return lifc_status_done;
}

static void watch(struct LifcNetwork* network, uint32_t population, uint32_t bits) {
  for (uint32_t c = 0; c < network->cores; ++c) {
    const struct LifcCore* core = lifc_core_table(network, c);
    if (core->key >> lifc_part_bits == population) lifc_core_state(network, core)->watch = bits;
  }
}

static void reset(struct LifcServer* server) {
  lifc_machine_reset(server->network);
  server->in_sample = true;
  server->steps_taken = 0;
}

static enum LifcStatus feed(struct LifcServer* server, const uint32_t* words, uint32_t count) {
  const struct LifcEvent* events = (const struct LifcEvent*)words;
  uint32_t end = 0;
  for (uint32_t k = 0; k < count / 2; ++k) {
    if (events[k].neuron < end || events[k].neuron == UINT32_MAX) return lifc_status_bad_request;
    end = events[k].neuron + 1;
  }
  lifc_machine_input(server->network, server->input, events, count / 2, end);
  return lifc_status_done;
}

static enum LifcStatus execute(struct LifcServer* server, const uint32_t* arguments,
                               uint32_t count) {
  const uint32_t command = server->command;
  const bool started = server->network != NULL;
  const bool in_sample = started && server->in_sample;
  if (command == lifc_command_load) return load(server, arguments, count);
  if (command == lifc_command_start && count == 1) return start(server, arguments[0]);
  if (command == lifc_command_hello) {
    server->greeted = true;
    server->network = NULL;
  } else if (command == lifc_command_watch && started && count == 2) {
    watch(server->network, arguments[0], arguments[1]);
  } else if (command == lifc_command_reset && started) {
    reset(server);
  } else if (command == lifc_command_step && in_sample && count % 2 == 1) {
    // The count stops far beyond any core's start and end, and so never wraps.
    server->steps_taken += server->steps_taken < INT32_MAX;
    lifc_machine_step(server->network, server->steps_taken - 1, arguments[0] != 0);
    server->input = 0;
    return feed(server, arguments + 1, count - 1);
  } else if (command == lifc_command_input && in_sample && server->steps_taken > 0) {
    return feed(server, arguments, count);
  } else if (command == lifc_command_choose_input && count == 1 && arguments[0] < lifc_inputs) {
    server->input = arguments[0];
  } else {
    return lifc_status_bad_request;
  }
  return lifc_status_done;
}

static void send_word(struct LifcSink sink, uint32_t word) {
  sink.write(sink.context, &word, sizeof word);
}

static void send_record(const struct LifcCore* core, struct LifcCoreState* state,
                        struct LifcSink sink) {
  const uint8_t* arrays = (const uint8_t*)lifc_layer_state(state);
  if (state->watch & lifc_watch_messages) {
    send_word(sink, state->events);
    sink.write(sink.context, lifc_outbox(core, state), state->events * sizeof(struct LifcEvent));
  }
  if (state->watch & lifc_watch_voltages)
    sink.write(sink.context, arrays + core->layer.voltages_at, 4 * core->layer.neurons);
  if (state->watch & lifc_watch_currents)
    sink.write(sink.context, arrays + core->layer.currents_at, 4 * core->layer.neurons);
}

/// Reads state and changes none, so it gives the same results until the next request is executed.
static void send_results(const struct LifcServer* server, struct LifcSink sink) {
  if (server->command == lifc_command_hello) {
    send_word(sink, lifc_protocol_version);
    send_word(sink, lifc_tables_version);
    send_word(sink, server->memory_bytes);
  }
  if (server->command == lifc_command_step || server->command == lifc_command_input)
    send_word(sink, server->instructions_spent);
  if (server->command != lifc_command_step) return;
  for (uint32_t c = 0; c < server->network->cores; ++c) {
    const struct LifcCore* core = lifc_core_table(server->network, c);
    if (lifc_is_active(core, server->steps_taken - 1, server->network->steps))
      send_record(core, lifc_core_state(server->network, core), sink);
  }
}

static uint32_t instructions(const struct LifcServer* server) {
  return server->instructions != NULL ? server->instructions() : 0;
}

void lifc_serve(struct LifcServer* server, const uint32_t* request, uint32_t words,
                struct LifcSink sink) {
  const uint32_t sequence = request[0];
  send_word(sink, sequence);
  if (request[1] == lifc_command_hello || (server->greeted && sequence == server->sequence + 1)) {
    server->sequence = sequence;
    server->command = request[1];
    const uint32_t before = instructions(server);
    server->status = execute(server, request + lifc_header_words, words - lifc_header_words);
    server->instructions_spent = instructions(server) - before;
  } else if (!server->greeted || sequence != server->sequence) {
    send_word(sink, lifc_status_out_of_sequence);
    return;
  }
  send_word(sink, server->status);
  if (server->status == lifc_status_done) send_results(server, sink);
}
