// These are x86's tables for the CPU seam (arch/arch.h).
#pragma once

#include "arch/isa.h"
#include "arch/x86/print.h"

extern const struct arch arch_x86_64, arch_x86_32;
extern const struct isa x86_isa, x86_32_isa;
extern const struct syntax x86_syntaxes[]; // by enum x86_syntax

// As `lanes_of` in struct isa.
bool x86_lanes_of(const struct insn *insn, size_t size, struct lanes *ret);

static inline enum x86_syntax x86_syntax_of(const struct syntax *syntax)
{
	return (enum x86_syntax)(syntax - x86_syntaxes);
}
