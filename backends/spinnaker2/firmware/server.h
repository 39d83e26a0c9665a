#pragma once

#include <stdbool.h>

#include "protocol.h"
#include "tables.h"

/// Executes requests. Set the first three members and zero the rest.
struct LifcServer {
  /// For tables and state.
  uint32_t* memory;
  uint32_t memory_bytes;
  /// Returns the instructions executed so far, modulo 2^32. NULL where nothing counts them.
  uint32_t (*instructions)(void);

  bool greeted;
  /// The tables, once they are validated.
  struct LifcNetwork* network;
  bool in_sample;
  uint32_t steps_taken;
  /// Whose events come next.
  uint32_t input;
  /// Of the last request, for its repeats.
  uint32_t sequence;
  uint32_t command;
  uint32_t status;
  uint32_t instructions_spent;
};

/// Takes a reply piece by piece, so that the firmware needs no buffer for it.
struct LifcSink {
  void (*write)(void* context, const void* bytes, uint32_t size);
  void* context;
};

/// Answers a request of `words` words, which must include its header.
void lifc_serve(struct LifcServer* server, const uint32_t* request, uint32_t words,
                struct LifcSink sink);
