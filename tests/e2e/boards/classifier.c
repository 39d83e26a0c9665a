// A bare STM32F405 that classifies the recordings in its own flash, and prints a class for each.

#include <stdint.h>

#include "model.h"

extern uint32_t stack_top[], bss_start[], bss_end[];
extern const float recordings[], recordings_end[];

void semihost(uint32_t operation, const void* argument);
__asm__(".text\n .thumb_func\n semihost: bkpt 0xab\n bx lr");

static __attribute__((noinline)) void classify(void) {
  for (const float* input = recordings; input != recordings_end;) {
    static float output[MODEL_OUTPUTS], counts[MODEL_OUTPUTS];
    model_reset();
    for (int step = 0; step < MODEL_STEPS; ++step, input += MODEL_INPUTS) {
      model_step(input, output);
      for (int i = 0; i < MODEL_OUTPUTS; ++i) counts[i] = output[i] + (step > 0 ? counts[i] : 0);
    }
    int best = 0;
    for (int i = 0; i < MODEL_OUTPUTS; ++i) best = counts[i] > counts[best] ? i : best;
    const char line[] = {(char)('0' + best / 10), (char)('0' + best % 10), '\n', 0};
    semihost(0x04, line);
  }
}

void on_reset(void) {
  *(volatile uint32_t*)0xe000ed88 |= 0xf << 20;  // Turns the FPU on.
  for (volatile uint32_t* word = bss_start; word != bss_end; ++word) *word = 0;
  classify();
  semihost(0x18, (const void*)0x20026);
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*reset)(void);
} vectors = {stack_top, on_reset};

__asm__(
    ".section .rodata\n .balign 4\n recordings: .incbin \"recordings.bin\"\n recordings_end:\n "
    ".text");
