// Runtimes use these helpers to recognise their idioms in AArch64 code. The concept is in
// arch/idioms.h.
#pragma once

#include "arch/aarch64/insn.h"

// Whether the operand is [register + offset], and not in the frame.
static inline bool a64_is_field(const struct insn_operand *operand, int64_t offset)
{
	int base = a64_gpr_of(operand->base);
	return base != NO_GPR && base != A64_SP && base != A64_FP && !operand->index &&
	       operand->value == offset;
}

// The nearest earlier step that writes `reg`, if one is close by with no join between.
static inline struct idiom_site a64_writer(struct idiom_site site, unsigned reg)
{
	enum { DISTANCE_MAX = 8 };
	for (int back = 1; back <= DISTANCE_MAX && !idiom_move(site, 1 - back).step->is_join;
	     back++)
		if (gpr_set_has(a64_near(site, -back)->writes, a64_gpr_of(reg)) ||
		    a64_near(site, -back)->flow == FLOW_CALL)
			return idiom_move(site, -back);
	return idiom_move(site, (int)(site.end - site.first));
}
