#include "arch/x86/reformat.h"

#include "arch/x86/names.h"
#include "arch/x86/shorthand.h"

static void insert_operand(struct x86_insn *draft, unsigned index, struct insn_operand operand)
{
	memmove(&draft->operands[index + 1], &draft->operands[index],
		(draft->operand_count++ - index) * sizeof(operand));
	draft->operands[index] = operand;
}

static void insert_register(struct x86_insn *draft, unsigned index, ZydisRegister reg)
{
	insert_operand(draft, index, (struct insn_operand){INSN_REGISTER, .reg = reg});
}

static void remove_operand(struct x86_insn *draft, unsigned index)
{
	memmove(&draft->operands[index], &draft->operands[index + 1],
		(--draft->operand_count - index) * sizeof(draft->operands[0]));
	draft->operands[draft->operand_count] = (struct insn_operand){0};
}

// Assemblers may leave out st(0) and st(1), or write an st(0) that Zydis leaves out.
static bool reformat_x87(struct x86_insn *draft, unsigned attempt)
{
	if (insn_find_operand(&draft->common, INSN_MEMORY) >= 0 || attempt > 2)
		return false;
	if (!draft->operand_count)
		insert_register(draft, 0, ZYDIS_REGISTER_ST1);
	if (draft->operand_count == 1 && attempt < 2)
		insert_register(draft, attempt, ZYDIS_REGISTER_ST0);
	else if (draft->operand_count == 2 && attempt < 2 &&
		 draft->operands[attempt].reg == ZYDIS_REGISTER_ST0)
		remove_operand(draft, attempt);
	return true;
}

static bool widens_source(ZydisMnemonic mnemonic)
{
	return (mnemonic >= M(VPBROADCASTB) && mnemonic <= M(VPBROADCASTW)) ||
	       (mnemonic >= M(VBROADCASTF128) && mnemonic <= M(VBROADCASTSS)) ||
	       (mnemonic >= M(VPMOVSXBD) && mnemonic <= M(VPMOVSXWQ)) ||
	       (mnemonic >= M(VPMOVZXBD) && mnemonic <= M(VPMOVZXWQ));
}

// .NET's JIT names such a source as if it were as wide as the destination.
static bool narrow_source(struct x86_insn *draft, unsigned attempt)
{
	struct insn_operand *source = &draft->operands[1];
	if (source->reg < ZYDIS_REGISTER_YMM0 || source->reg > ZYDIS_REGISTER_ZMM31 || attempt > 1)
		return false;
	source->reg = ZydisRegisterEncode(attempt ? ZYDIS_REGCLASS_YMM : ZYDIS_REGCLASS_XMM,
					  (ZyanU8)ZydisRegisterGetId(source->reg));
	return true;
}

bool x86_reformat(struct x86_insn *draft, unsigned attempt)
{
	struct insn_operand *operands = draft->operands;
	unsigned count = draft->operand_count;
	if (x86_is_x87(draft->mnemonic))
		return reformat_x87(draft, attempt);
	if (widens_source(draft->mnemonic))
		return narrow_source(draft, attempt);
	if (attempt > 0)
		return false;
	switch (draft->mnemonic) {
	case M(XCHG):
	case M(TEST):
		if (count != 2 || operands[1].kind != INSN_MEMORY)
			return false;
		insert_operand(draft, 0, operands[1]);
		remove_operand(draft, 2);
		return true;
	case M(IMUL):
		if (count == 2)
			insert_operand(draft, 0, operands[0]);
		return count == 2 && operands[2].kind == INSN_IMMEDIATE;
	case M(SHLD):
	case M(SHRD):
		if (count == 2)
			insert_register(draft, 2, ZYDIS_REGISTER_CL);
		return count == 2;
	case M(MOVD):
	case M(VMOVD):
		draft->mnemonic = draft->mnemonic == M(MOVD) ? M(MOVQ) : M(VMOVQ);
		return x86_gpr_of(operands[0].reg) != X86_NO_GPR ||
		       x86_gpr_of(operands[1].reg) != X86_NO_GPR;
	case M(MOVSX):
		draft->mnemonic = M(MOVSXD);
		return true;
	case M(BLENDVPD):
	case M(BLENDVPS):
	case M(PBLENDVB):
	case M(SHA256RNDS2):
		if (count == 3 && operands[2].reg == ZYDIS_REGISTER_XMM0)
			remove_operand(draft, 2);
		return true;
	case M(MONITOR):
	case M(MONITORX):
	case M(MWAIT):
	case M(MWAITX):
		draft->operand_count = 0;
		return true;
	default:
		if (count != 1 || !x86_is_shift(draft->mnemonic))
			return false;
		insert_operand(draft, 1, (struct insn_operand){INSN_IMMEDIATE, .value = 1});
		return true;
	}
}
