// Stubs that the runtime assembles to measure (vm/i386/stublinkerx86.cpp): each moves
// some arguments about, and then jumps. They are told apart by what they do.
#include "arch/x86/insn.h"
#include "runtime/dotnet/stubs.h"

enum { STUB_SIZE_MAX = 192 };

struct effects {
	uint64_t constants[X86_GPR_COUNT]; // 0 where it is not known
	bool unboxes;			   // it moves `this` past the MethodTable
	bool moves_arguments;
	bool uses_delegate;
	bool adds_argument;
};

// False for an instruction that no such stub has.
static bool apply(const struct x86_insn *insn, struct effects *effects)
{
	const struct x86_operand *to = &insn->operands[0], *from = &insn->operands[1];
	enum x86_gpr gpr = to->kind == X86_REGISTER ? x86_gpr_of(to->reg) : X86_NO_GPR;
	bool is_argument = gpr != X86_RAX && gpr != X86_R10 && gpr != X86_R11;
	bool is_constant = insn->mnemonic == ZYDIS_MNEMONIC_MOV && from->kind == X86_IMMEDIATE;
	if (gpr != X86_NO_GPR)
		effects->constants[gpr] = is_constant ? (uint64_t)from->value : 0;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_ADD:
		effects->unboxes |= gpr == X86_RDI && from->value == WORD_SIZE;
		return from->kind == X86_IMMEDIATE;
	case ZYDIS_MNEMONIC_MOV:
	case ZYDIS_MNEMONIC_MOVQ:
	case ZYDIS_MNEMONIC_MOVSD:
	case ZYDIS_MNEMONIC_MOVAPS:
		effects->uses_delegate |= gpr == X86_R10 && from->base == ZYDIS_REGISTER_R11;
		effects->adds_argument |= is_argument && from->kind != X86_REGISTER;
		effects->moves_arguments |= is_argument;
		return true;
	default:
		return insn->mnemonic == ZYDIS_MNEMONIC_NOP;
	}
}

static bool finish(const struct x86_insn *jump, const struct effects *effects, struct hop *hop)
{
	if (effects->uses_delegate) {
		strbuf_add(&hop->what, "delegate shuffle thunk");
		return true;
	}
	const struct x86_operand *operand = &jump->operands[0];
	enum x86_gpr gpr = operand->kind == X86_REGISTER ? x86_gpr_of(operand->reg) : X86_NO_GPR;
	if (gpr != X86_NO_GPR)
		hop->next = effects->constants[gpr];
	else if (!effects->moves_arguments || !x86_branch_target(jump, &hop->next))
		return false;
	if (!hop->next)
		return false;
	strbuf_add(&hop->what, effects->unboxes		  ? "unboxing stub"
			       : effects->adds_argument	  ? "instantiating stub"
			       : effects->moves_arguments ? "argument-swapping stub"
							  : "jump stub");
	return true;
}

bool follow_linked_stub(struct dotnet *dn, uint64_t address, struct hop *hop)
{
	uint8_t code[STUB_SIZE_MAX];
	size_t size = target_read_some(dn->target, address, code, sizeof(code));
	struct effects effects = {0};
	struct x86_insn insn;
	for (size_t at = 0; at < size && x86_decode(code + at, size - at, address + at, &insn);
	     at += insn.length) {
		if (insn.flow == X86_FLOW_JUMP) {
			bool is_stub = finish(&insn, &effects, hop);
			hop->start = is_stub ? address : 0;
			return is_stub;
		}
		if (!apply(&insn, &effects))
			break;
	}
	return false;
}
