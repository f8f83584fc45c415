// Code in words: what each instruction does, which registers carry arguments, and what the runtime
// means by it. Where it does not know, it says nothing.
#pragma once

#include "base/arena.h"
#include "explain/convention.h"
#include "runtime/idioms.h"

struct explain_options {
	const struct runtime_idioms *idioms; // may be NULL
	const struct calling_convention *convention;
	struct argument_registers incoming; // where it does not tell, they are numbered by register
	// A function or its callees may have hidden arguments, so numbers are those of registers.
	bool numbers_registers;
	bool lisp_names;      // for registers
	bool starts_function; // the first step is an entry point
};

// Clozure CL's, which has no back end in runtime/.
extern const struct runtime_idioms lisp_idioms;

// Sets each step's explanation, or leaves it NULL.
void explain_steps(struct code_step *steps, size_t count, const struct explain_options *options,
		   struct arena *texts);
