/* A board's link map names the regions and then includes this. The stack comes first in DATA, so
   that an overflow leaves the memory instead of damaging it. */
ENTRY(on_reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > CODE
  .stack (NOLOAD) : { . += 2K; stack_top = .; } > DATA
  .data : { *(.data*) } > DATA
  .bss (NOLOAD) : { bss_start = .; *(.bss*) *(COMMON) . = ALIGN(4); bss_end = .; } > DATA
  /DISCARD/ : { *(.ARM.exidx*) }
}

network_start = ORIGIN(NETWORK);
network_end = ORIGIN(NETWORK) + LENGTH(NETWORK);

ASSERT(SIZEOF(.text) <= 32K, "a SpiNNaker 2 core has 32 KiB for code")
ASSERT(SIZEOF(.data) == 0, "the start-up code copies no initial values")
