#include "runtime/heap_watch.h"

#include "arch/isa.h"

enum { INSTRUCTIONS_MAX = 12 };

uint64_t function_first_variable(struct target *target, uint64_t function)
{
	uint64_t at = function, variable;
	for (int count = 0; count < INSTRUCTIONS_MAX; count++) {
		uint8_t code[INSN_LENGTH_MAX];
		struct insn insn;
		size_t len = target_read_some(target, at, code, sizeof(code));
		if (!len || !target_arch(target)->isa->decode(NULL, code, len, at, &insn))
			break;
		if (insn.flow == FLOW_NEXT && insn_memory_address(&insn, &variable))
			return variable;
		at += insn.length;
		if (!insn_falls_through(&insn) &&
		    !(insn.flow == FLOW_JUMP && insn_branch_target(&insn, &at)))
			break;
	}
	return 0;
}
