// This is what the SBCL back end knows of one CPU. Each CPU has a folder here that fills in this
// table, which is a constant.
#pragma once

#include "arch/idioms.h"
#include "runtime/sbcl/references.h"

struct sbcl_cpu {
	const struct arch *arch;
	const struct runtime_idioms *idioms;
	unsigned fdefn_jump; // where in an fdefn the jump to its function is

	// Marks the code of sbcl->view between two offsets, from the first of which marks count.
	void (*mark)(struct sbcl *sbcl, uint32_t start, uint32_t end, struct code_marks *out);
	// Fills the component's `phases`, for which it has its `bytes`.
	void (*find_phases)(struct sbcl *sbcl, struct component *component);
	// The number of the entry at `address`, in the table of C's functions at `table`. It is
	// beyond any entry if the table's layout is unknown.
	uint64_t (*foreign_index)(struct sbcl *sbcl, uint64_t table, uint64_t address);
	// The function that such an entry jumps to, or 0.
	uint64_t (*foreign_function)(struct sbcl *sbcl, uint64_t address);
};

// NULL if the back end does not support that CPU.
const struct sbcl_cpu *sbcl_cpu_for(const struct arch *arch);
// Likewise.
const struct runtime_idioms *sbcl_idioms_for(const struct arch *arch);
