// AArch64's registers as the unwinder numbers them (arch/registers.h).
#pragma once

#include "arch/aarch64/insn.h"
#include "arch/kernel.h"
#include "arch/stack_effect.h"

// Of x0 to x28.
#define A64_FRAME_X(number) (REGISTER_OTHERS + (number))

enum { A64_DWARF_V0 = 64 }; // DWARF numbers the general registers as the code does

// By general register, and then the pc: the order of DWARF and of the kernel.
extern const uint8_t a64_frame_registers[A64_GPR_COUNT + 1];

extern const struct arch_frames aarch64_frames;
extern const struct arch_kernel aarch64_kernel;
extern const struct arch_windows aarch64_windows;

static inline void a64_set_registers(struct registers *registers,
				     const uint64_t values[A64_GPR_COUNT + 1])
{
	for (size_t i = 0; i <= A64_GPR_COUNT; i++)
		registers_set(registers, a64_frame_registers[i], values[i]);
}
