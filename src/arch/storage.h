// Debug information names registers by DWARF's numbers, and instructions by the CPU's own. This
// table relates the two, so that general code can tell which variable an operand is, and follow a
// value from one register to another. It is a constant.
#pragma once

#include "arch/insn.h"
#include "base/strbuf.h"

enum { NO_DWARF_REGISTER = -1 };

struct arch_storage {
	// Of the general or vector register whose low part an operand's register is, or
	// NO_DWARF_REGISTER.
	int (*dwarf_of)(unsigned reg);
	int (*dwarf_of_gpr)(int gpr);
	// The place of a register in struct vector_registers, or -1 if it is not there.
	int (*vector_of_dwarf)(unsigned number);
	// Appends the name of the whole register.
	void (*print_register)(struct strbuf *out, unsigned number);
	// How many low bytes of its last operand it copies, unchanged, to its first; 0 for none.
	unsigned (*bytes_copied)(const struct insn *insn);
};

enum { VECTOR_REGISTERS_MAX = 32, VECTOR_REGISTER_SIZE = 16 };

// The low bytes of a thread's vector registers, in which floats are. Zero has none.
struct vector_registers {
	unsigned count;
	uint8_t bytes[VECTOR_REGISTERS_MAX][VECTOR_REGISTER_SIZE];
};
