#include "arch/isa.h"

#include <string.h>

size_t isa_decode_run(const struct isa *isa, struct bytes code, uint64_t address, struct insn *out,
		      size_t max)
{
	size_t count = 0;
	for (size_t at = 0;
	     count < max && at < code.len &&
	     isa->decode(NULL, code.data + at, code.len - at, address + at, &out[count]);) {
		at += out[count].length;
		if (out[count++].flow != FLOW_NEXT)
			break;
	}
	if (isa->fuse)
		isa->fuse(out, count, sizeof(*out));
	return count;
}

bool isa_sets_up_frame(const struct isa *isa, const struct insn *first, const struct insn *second)
{
	return first->operation == OPERATION_PUSH &&
	       isa->whole_gpr_of(first->operands[0].reg) == isa->frame_pointer &&
	       second->operation == OPERATION_MOVE &&
	       isa->whole_gpr_of(second->operands[0].reg) == isa->frame_pointer &&
	       isa->whole_gpr_of(second->operands[1].reg) == isa->stack_pointer;
}

struct error *arch_require_decoder(const struct arch *arch)
{
	const char *library = arch->isa->missing_library ? arch->isa->missing_library() : NULL;
	return library ? error_hint(error_new(ERR_UNAVAILABLE,
					      "%s code cannot be read, since %s cannot be loaded",
					      arch->name, library),
				    "install the package that has it")
		       : NULL;
}

const struct syntax *isa_syntax(const struct isa *isa, const char *name)
{
	const struct syntax *const *syntax = isa->syntaxes;
	while (name && *syntax && strcmp((*syntax)->name, name) != 0)
		syntax++;
	return *syntax;
}
