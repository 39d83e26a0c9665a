// QEMU's mps2-an386. Its emulated UART takes seconds for one core's table, so frames travel by Arm
// semihosting instead, over the terminal that QEMU has as descriptor 3.

#include "board.h"

enum { sys_open = 0x01, sys_write = 0x05, sys_read = 0x06, sys_exit = 0x18 };
enum { mode_read_write = 3, application_exit = 0x20026, run_time_error = 0x20023 };

/// The first CMSDK timer, which counts down at 25 MHz.
#define TIMER_CONTROL (*(volatile uint32_t*)0x40000000)
#define TIMER_VALUE (*(volatile uint32_t*)0x40000004)
#define TIMER_RELOAD (*(volatile uint32_t*)0x40000008)

/// Under `-icount shift=0` an instruction takes one nanosecond.
enum { instructions_per_tick = 40 };

static uint32_t terminal;
static uint8_t received[4096];
static uint32_t held;
static uint32_t taken;

/// A semihosting call uses the same registers as a function call.
uint32_t semihost(uint32_t operation, uintptr_t argument);
__asm__(
    ".pushsection .text.semihost\n"
    ".thumb_func\n"
    "semihost: bkpt 0xab\n"
    "bx lr\n"
    ".popsection");

static _Noreturn void leave(uint32_t reason) {
  for (;;) semihost(sys_exit, reason);
}

/// Returns how many bytes moved. None do once the host has gone, and then QEMU ends too.
static uint32_t transfer(uint32_t operation, const uint8_t* bytes, uint32_t size) {
  const uintptr_t block[] = {terminal, (uintptr_t)bytes, size};
  const uint32_t left = semihost(operation, (uintptr_t)block);
  if (left >= size) leave(application_exit);
  return size - left;
}

void board_start(void) {
  static const char path[] = "/proc/self/fd/3";
  const uintptr_t block[] = {(uintptr_t)path, mode_read_write, sizeof path - 1};
  terminal = semihost(sys_open, (uintptr_t)block);
  if (terminal == UINT32_MAX) board_fail();
  TIMER_RELOAD = UINT32_MAX;
  TIMER_VALUE = UINT32_MAX;
  TIMER_CONTROL = 1;
}

uint8_t board_receive(void) {
  if (taken == held) {
    held = transfer(sys_read, received, sizeof received);
    taken = 0;
  }
  return received[taken++];
}

void board_send(const uint8_t* bytes, uint32_t size) {
  for (uint32_t sent = 0; sent < size;) sent += transfer(sys_write, bytes + sent, size - sent);
}

static uint32_t count_instructions(void) { return ~TIMER_VALUE * instructions_per_tick; }

uint32_t (*const board_instructions)(void) = count_instructions;

void board_fail(void) { leave(run_time_error); }
