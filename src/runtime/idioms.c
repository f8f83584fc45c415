#include "runtime/idioms.h"

// A call's arguments are set within this many instructions.
enum { CALL_DISTANCE_MAX = 4 };

static const struct code_step nowhere;

struct idiom_site idiom_move(struct idiom_site site, int distance)
{
	bool is_inside = site.step != &nowhere && distance >= site.first - site.step &&
			 distance < site.end - site.step;
	site.step = is_inside ? site.step + distance : &nowhere;
	return site;
}

struct idiom_site idiom_follow(struct idiom_site site)
{
	site.step = site.step->target ? site.step->target : &nowhere;
	return site;
}

const char *idiom_helper_called(struct idiom_site site, const struct idiom_helper *helpers)
{
	const struct code_step *step = site.step;
	if (!step->name || step->target ||
	    (step->insn.flow != X86_FLOW_CALL && step->insn.flow != X86_FLOW_JUMP))
		return NULL;
	while (helpers->part && !strcasestr(step->name, helpers->part))
		helpers++;
	return helpers->meaning;
}

const char *idiom_helper_ahead(struct idiom_site site, const struct idiom_helper *helpers)
{
	for (int i = 0; i < CALL_DISTANCE_MAX && site.step->insn.flow == X86_FLOW_NEXT; i++)
		site = idiom_move(site, 1);
	return idiom_helper_called(site, helpers);
}

bool idiom_is(const struct x86_insn *insn, ZydisMnemonic mnemonic, enum x86_operand_kind first,
	      enum x86_operand_kind second)
{
	return insn->mnemonic == mnemonic && insn->operands[0].kind == first &&
	       insn->operands[1].kind == second;
}

bool idiom_is_with(const struct x86_insn *insn, ZydisMnemonic mnemonic, enum x86_operand_kind first,
		   int64_t value)
{
	return idiom_is(insn, mnemonic, first, X86_IMMEDIATE) && !insn->operands[1].text &&
	       insn->operands[1].value == value;
}

bool idiom_is_field(const struct x86_operand *operand, int64_t offset)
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
	while (site.step->insn.category == ZYDIS_CATEGORY_DATAXFER);
	const struct x86_insn *next = &site.step->insn;
	return next->flow != X86_FLOW_CONDITIONAL && next->category != ZYDIS_CATEGORY_SETCC &&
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
		if (x86_writes(insn, gpr) || (insn->flow == X86_FLOW_CALL && gpr == X86_RAX))
			return idiom_move(site, -back);
	}
	return idiom_move(site, (int)(site.end - site.first));
}
