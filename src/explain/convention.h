// A calling convention: where a function finds its arguments, and leaves its result.
#pragma once

#include "arch/x86/insn.h"

enum { CONVENTION_REGISTERS_MAX = 6 };

struct calling_convention {
	const char *name; // in options and JSON
	const char *title, *rules;
	// Those for integers and pointers, in order. None, where an argument's number does not
	// follow from its register.
	unsigned register_count;
	enum x86_gpr registers[CONVENTION_REGISTERS_MAX];
	bool is_positional; // a floating-point argument uses up an integer register too
};

extern const struct calling_convention convention_sysv, convention_windows, convention_x86,
	convention_ccl, convention_sbcl, convention_v8, convention_hotspot;
