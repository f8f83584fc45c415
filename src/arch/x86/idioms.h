// Runtimes use these helpers to recognise their idioms in x86 code. The concept is in
// arch/idioms.h.
#pragma once

#include "arch/idioms.h"
#include "arch/x86/insn.h"

// The instruction `distance` steps on or back.
static inline const struct x86_insn *idiom_insn(struct idiom_site site, int distance)
{
	return x86_of(&idiom_move(site, distance).step->insn);
}

static inline const struct x86_insn *idiom_here(struct idiom_site site)
{
	return x86_of(&site.step->insn);
}

// The nearest earlier step that writes `reg`, if one is close by with no join between.
struct idiom_site idiom_writer(struct idiom_site site, ZydisRegister reg);

// Whether it is that instruction, with operands of those kinds.
bool idiom_is(const struct x86_insn *insn, ZydisMnemonic mnemonic, enum insn_operand_kind first,
	      enum insn_operand_kind second);
// The same, where the second operand is that immediate.
bool idiom_is_with(const struct x86_insn *insn, ZydisMnemonic mnemonic,
		   enum insn_operand_kind first, int64_t value);
// Whether the operand is [register + offset].
bool idiom_is_field(const struct insn_operand *operand, int64_t offset);
// Whether what the step leaves in the flags is not tested.
bool idiom_ignores_flags(struct idiom_site site);

// Clozure CL's, which has no back end in runtime/.
extern const struct runtime_idioms lisp_idioms;
