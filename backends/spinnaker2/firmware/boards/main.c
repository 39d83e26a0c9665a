// Start-up and the main loop, for every Cortex-M4 board.

#include <stddef.h>

#include "../frame.h"
#include "../server.h"
#include "board.h"

// From sections.ld.
extern uint32_t bss_start[], bss_end[], stack_top[], network_start[], network_end[];

static uint32_t request[lifc_header_words + lifc_max_argument_words + lifc_checksum_bytes / 4];
static struct LifcFrameReader reader;
static struct LifcFrameWriter writer;
static struct LifcServer server;

static void send_to_host(void* context, const uint8_t* bytes, uint32_t size) {
  (void)context;
  board_send(bytes, size);
}

static void write_to_frame(void* context, const void* bytes, uint32_t size) {
  lifc_frame_write(context, bytes, size);
}

static void answer(enum LifcFrameEvent event) {
  const uint32_t words = reader.message_bytes / 4;
  lifc_frame_begin(&writer);
  if (event == lifc_frame_whole && words >= lifc_header_words && reader.message_bytes % 4 == 0) {
    lifc_serve(&server, request, words, (struct LifcSink){write_to_frame, &writer});
  } else {
    const uint32_t reply[lifc_header_words] = {0, lifc_status_damaged};
    lifc_frame_write(&writer, reply, sizeof reply);
  }
  lifc_frame_end(&writer);
}

_Noreturn void on_reset(void) {
  for (volatile uint32_t* word = bss_start; word != bss_end; ++word) *word = 0;
  board_start();
  reader.buffer = (uint8_t*)request;
  reader.capacity = sizeof request;
  writer.send = send_to_host;
  server.memory = network_start;
  server.memory_bytes = (uint32_t)((uintptr_t)network_end - (uintptr_t)network_start);
  server.instructions = board_instructions;
  for (;;) {
    const enum LifcFrameEvent event = lifc_frame_read(&reader, board_receive());
    if (event != lifc_frame_pending) answer(event);
  }
}

/// No interrupt is enabled, and every other fault escalates to a hard fault.
__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*reset)(void);
  void (*non_maskable_interrupt)(void);
  void (*hard_fault)(void);
} vectors = {stack_top, on_reset, board_fail, board_fail};
