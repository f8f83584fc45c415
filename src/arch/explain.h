// An explanation says in words what each instruction does, which registers carry arguments, and
// what the runtime means by it. For example: "rdi = rbx; argument 1 of the call". The phrase for
// one instruction is the CPU's, and the idioms are the runtime's. Where nothing is known, nothing
// is said.
#pragma once

#include "arch/idioms.h"
#include "base/arena.h"

struct explain_options {
	const struct isa *isa;
	const struct syntax *syntax;	     // for the names of registers
	const struct runtime_idioms *idioms; // may be NULL
	const struct calling_convention *convention;
	struct argument_registers incoming; // where it does not tell, they are numbered by register
	// A function or its callees may have hidden arguments, so numbers are those of registers.
	bool numbers_registers;
	bool starts_function; // the first step is an entry point
};

// Sets each step's explanation to a text in `texts`, or to NULL.
void explain_steps(struct code_step *steps, size_t count, const struct explain_options *options,
		   struct arena *texts);
