# `make` builds the firmware for every board. It holds no network: lifc sends the tables.
CROSS ?= arm-none-eabi-
BUILD ?= build
BOARDS := mps2-an386 stm32f405

# There is no C library, so the compiler must not turn loops into calls of memset.
FLAGS := -mcpu=cortex-m4 -mthumb -mfloat-abi=soft -std=c11 -O2 -Wall -Wextra -ffreestanding \
         -fno-strict-aliasing -fno-tree-loop-distribute-patterns -nostdlib -I.
SOURCES := $(sort $(wildcard *.c)) boards/main.c
SHARED := $(SOURCES) $(wildcard *.h kernels/*.h) boards/board.h boards/sections.ld Makefile

all: $(BOARDS:%=$(BUILD)/%.elf) $(BUILD)/stm32f405.bin

$(BUILD)/%.elf: boards/%.c boards/%.ld $(SHARED)
	mkdir -p $(BUILD)
	$(CROSS)gcc $(FLAGS) -T boards/$*.ld -o $@ $(SOURCES) $< -lgcc
	$(CROSS)size $@

$(BUILD)/%.bin: $(BUILD)/%.elf
	$(CROSS)objcopy -O binary $< $@

clean:
	rm -f $(BOARDS:%=$(BUILD)/%.elf) $(BUILD)/stm32f405.bin

.PHONY: all clean
.DELETE_ON_ERROR:
