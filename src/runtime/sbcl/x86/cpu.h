// The parts of SBCL's table for x86-64 (src/compiler/x86-64/).
#pragma once

#include "arch/x86/insn.h"
#include "runtime/sbcl/cpu.h"

// An error trap is int3, a byte that says which it is, and the places of its operands.
struct lisp_trap {
	const char *what; // NULL for an error
	uint32_t error;	  // its index among the internal errors
	unsigned operand_count;
	uint32_t operands_at, end; // offsets in the component
};

// Goes through the instructions of a component, past the data between them.
struct code_walk {
	struct sbcl *sbcl;
	const struct component *component;
	uint64_t address; // of the component
	uint32_t offset, next;
	const struct lisp_function *function; // the next whose start lies ahead
	bool is_start;			      // of the function before that
	struct insn insn;
	bool is_trap;
	struct lisp_trap trap;
	void *cache;
};

struct code_walk sbcl_walk_code(struct sbcl *sbcl, const struct component *component,
				uint64_t address);
// False at the end, where it has freed what it needed.
bool sbcl_walk_on(struct code_walk *walk);
// The entry of an internal error: (description name . operand-count).
uint64_t sbcl_internal_error(struct sbcl *sbcl, uint32_t index);

void sbcl_x86_mark(struct sbcl *sbcl, uint32_t start, uint32_t end, struct code_marks *out);
extern const struct runtime_idioms sbcl_x86_idioms;
