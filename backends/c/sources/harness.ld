/* QEMU's mps2-an386, whose memory starts as zeros and takes the image where it is linked. */
MEMORY {
  CODE (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  STACK (rw) : ORIGIN = 0x20000000, LENGTH = 4M
  NETWORK (rw) : ORIGIN = 0x21000000, LENGTH = 16M
}
ENTRY(on_reset)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.ARM.exidx*) } > CODE
  .rodata : { *(.rodata*) } > NETWORK
  .data : { *(.data*) } > NETWORK
  .bss : { *(.bss*) *(COMMON) } > NETWORK
}
stack_top = ORIGIN(STACK) + LENGTH(STACK);
