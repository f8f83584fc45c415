// Code in words: what each instruction does, which registers carry arguments, and what the runtime
// means by it. Where it does not know, it says nothing.
#pragma once

#include "base/arena.h"
#include "runtime/idioms.h"

// The first two are the choices of --abi.
enum explain_abi { EXPLAIN_SYSV, EXPLAIN_WINDOWS, EXPLAIN_LISP, EXPLAIN_STACK };

struct explain_options {
	const struct runtime_idioms *idioms; // may be NULL
	enum explain_abi abi;
	bool lisp_names;      // for registers
	bool starts_function; // the first step is an entry point
};

// Clozure CL's, which has no back end in runtime/.
extern const struct runtime_idioms lisp_idioms;

// Sets each step's explanation, or leaves it NULL.
void explain_steps(struct code_step *steps, size_t count, const struct explain_options *options,
		   struct arena *texts);
// One line on where arguments and results are.
const char *explain_convention(enum explain_abi abi);
