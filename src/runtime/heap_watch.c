#include "runtime/heap_watch.h"

#include <sys/mman.h>

#include "target/code.h"

enum { INSTRUCTIONS_MAX = 12 };

// Position-independent code may load a variable's address from a table that is then read-only.
static uint64_t through_table(struct target *target, const struct insn *insn, uint64_t address)
{
	const struct mapping *mapping = target_mapping_at(target, address);
	return insn->operation == OPERATION_MOVE && mapping && !(mapping->prot & PROT_WRITE)
		       ? target_u64(target, address)
		       : address;
}

uint64_t function_first_variable(struct target *target, uint64_t function)
{
	struct insn run[INSTRUCTIONS_MAX];
	uint64_t at = function, variable;
	for (size_t left = INSTRUCTIONS_MAX, count;
	     (count = target_decode_run(target, at, run, left)); left -= count) {
		for (const struct insn *insn = run; insn < run + count; insn++)
			if (insn->flow == FLOW_NEXT && insn_memory_address(insn, &variable))
				return through_table(target, insn, variable);
		const struct insn *last = &run[count - 1];
		at = last->address + last->length;
		if (!insn_falls_through(last) &&
		    !(last->flow == FLOW_JUMP && insn_branch_target(last, &at)))
			break;
	}
	return 0;
}
