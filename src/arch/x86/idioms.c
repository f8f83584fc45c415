#include "arch/x86/idioms.h"

bool idiom_is(const struct x86_insn *insn, ZydisMnemonic mnemonic, enum insn_operand_kind first,
	      enum insn_operand_kind second)
{
	return insn->mnemonic == mnemonic && insn->operands[0].kind == first &&
	       insn->operands[1].kind == second;
}

bool idiom_is_with(const struct x86_insn *insn, ZydisMnemonic mnemonic,
		   enum insn_operand_kind first, int64_t value)
{
	return idiom_is(insn, mnemonic, first, INSN_IMMEDIATE) && !insn->operands[1].text &&
	       insn->operands[1].value == value;
}

bool idiom_is_field(const struct insn_operand *operand, int64_t offset)
{
	enum x86_gpr base = x86_gpr_of(operand->base);
	return base != X86_NO_GPR && base != X86_RSP && !operand->index && !operand->segment &&
	       !operand->text && operand->value == offset;
}

bool idiom_ignores_flags(struct idiom_site site)
{
	// Moves leave the flags as they are.
	do
		site = idiom_move(site, 1);
	while (idiom_here(site)->category == ZYDIS_CATEGORY_DATAXFER);
	const struct x86_insn *next = idiom_here(site);
	return next->flow != FLOW_CONDITIONAL && next->category != ZYDIS_CATEGORY_SETCC &&
	       next->category != ZYDIS_CATEGORY_CMOV && next->mnemonic != ZYDIS_MNEMONIC_SBB &&
	       next->mnemonic != ZYDIS_MNEMONIC_ADC;
}

struct idiom_site idiom_writer(struct idiom_site site, ZydisRegister reg)
{
	enum { DISTANCE_MAX = 8 };
	enum x86_gpr gpr = x86_gpr_of(reg);
	for (int back = 1; back <= DISTANCE_MAX && !idiom_move(site, 1 - back).step->is_join;
	     back++) {
		const struct x86_insn *insn = idiom_insn(site, -back);
		if (x86_writes(insn, gpr) || (insn->flow == FLOW_CALL && gpr == X86_RAX))
			return idiom_move(site, -back);
	}
	return idiom_move(site, (int)(site.end - site.first));
}
