#pragma once

// What a port supplies, beside a link map that names the regions CODE, DATA and NETWORK.

#include <stdint.h>

/// Sets up the clock and the link to the host.
void board_start(void);

/// Waits for the host's next byte.
uint8_t board_receive(void);

void board_send(const uint8_t* bytes, uint32_t size);

/// Returns the instructions executed so far, modulo 2^32. NULL if the board cannot count them.
extern uint32_t (*const board_instructions)(void);

/// Ends the firmware after a processor fault.
_Noreturn void board_fail(void);
