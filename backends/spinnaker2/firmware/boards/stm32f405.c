// An STM32F405, with the host on USART6: PC6 sends and PC7 receives, at 115,200 baud, 8N1.
// USART1's PA9 senses USB power on the common boards, and must not be driven.
// Tested on QEMU's netduinoplus2, which ignores the clock, the pins and the baud rate; untested on
// a physical board.

#include <stddef.h>

#include "board.h"

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define RCC_CR REGISTER(0x40023800)
#define RCC_PLLCFGR REGISTER(0x40023804)
#define RCC_CFGR REGISTER(0x40023808)
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB2ENR REGISTER(0x40023844)
#define FLASH_ACR REGISTER(0x40023c00)
#define GPIOC_MODER REGISTER(0x40020800)
#define GPIOC_PUPDR REGISTER(0x4002080c)
#define GPIOC_AFRL REGISTER(0x40020820)
#define USART6_SR REGISTER(0x40011400)
#define USART6_DR REGISTER(0x40011404)
#define USART6_BRR REGISTER(0x40011408)
#define USART6_CR1 REGISTER(0x4001140c)
#define SCB_AIRCR REGISTER(0xe000ed0c)

enum { baud = 115200, internal_hz = 16000000, fast_apb2_hz = 84000000 };
enum { usart_received = 1 << 5, usart_can_send = 1 << 7 };

static int becomes(const volatile uint32_t* reg, uint32_t mask, uint32_t value) {
  for (uint32_t tries = 0; tries < 20000; ++tries) {
    if ((*reg & mask) == value) return 1;
  }
  return 0;
}

/// Runs the core at 168 MHz from the internal oscillator, so that any board's crystal will do.
/// Stays at 16 MHz if the PLL does not lock. Returns the frequency of USART6's bus.
static uint32_t start_clock(void) {
  // 16 MHz / M 8 * N 168 / P 2, and Q 7 for 48 MHz. The other bits are reserved.
  RCC_PLLCFGR = (RCC_PLLCFGR & 0xf0bc8000) | 8 | 168 << 6 | 7 << 24;
  RCC_CR |= 1 << 24;
  if (!becomes(&RCC_CR, 1 << 25, 1 << 25)) return internal_hz;
  // Five wait states at 2.7 V or more, with prefetch and both caches.
  FLASH_ACR = 5 | 7 << 8;
  if (!becomes(&FLASH_ACR, 7, 5)) return internal_hz;
  RCC_CFGR = 5 << 10 | 4 << 13;  // APB1 / 4, APB2 / 2
  RCC_CFGR |= 2;                 // the PLL
  if (!becomes(&RCC_CFGR, 3 << 2, 2 << 2)) board_fail();
  return fast_apb2_hz;
}

void board_start(void) {
  const uint32_t bus_hz = start_clock();
  RCC_AHB1ENR |= 1 << 2;  // GPIOC
  RCC_APB2ENR |= 1 << 5;  // USART6
  (void)RCC_APB2ENR;      // A peripheral's clock starts a few cycles after it is enabled.
  GPIOC_AFRL = (GPIOC_AFRL & ~(0xffU << 24)) | 0x88U << 24;  // both pins: function 8
  GPIOC_PUPDR = (GPIOC_PUPDR & ~(3U << 14)) | 1 << 14;       // PC7 idles high
  GPIOC_MODER = (GPIOC_MODER & ~(0xfU << 12)) | 0xaU << 12;  // both pins: alternate function
  USART6_BRR = (bus_hz + baud / 2) / baud;
  USART6_CR1 = 1 << 13 | 1 << 3 | 1 << 2;  // enable, send, receive
}

uint8_t board_receive(void) {
  // Reading the status and then the data also clears an overrun; the checksum finds what was lost.
  while (!(USART6_SR & usart_received)) {
  }
  return (uint8_t)USART6_DR;
}

void board_send(const uint8_t* bytes, uint32_t size) {
  for (uint32_t k = 0; k < size; ++k) {
    while (!(USART6_SR & usart_can_send)) {
    }
    USART6_DR = bytes[k];
  }
}

uint32_t (*const board_instructions)(void) = NULL;

/// Restarts the board, which the host sees as a broken sequence.
void board_fail(void) {
  for (;;) SCB_AIRCR = 0x05fa0004;
}
