// The ways in which JITs print an instruction that no assembler would take, or would take for
// another. Each is mended in the draft.
#include "arch/x86/encode.h"
#include "arch/x86/names.h"
#include "arch/x86/parsers.h"
#include "arch/x86/shorthand.h"

static void narrow_gpr(struct insn_operand *operand, unsigned size)
{
	if (size && x86_gpr_of(operand->reg) != X86_NO_GPR &&
	    x86_register_size(operand->reg) > size)
		operand->reg = x86_gpr_register(x86_gpr_of(operand->reg), size);
}

// Makes a register `steps` halvings narrower, or wider for a negative number.
static bool resize(ZydisRegister *reg, int steps)
{
	static const ZydisRegisterClass classes[] = {ZYDIS_REGCLASS_XMM, ZYDIS_REGCLASS_YMM,
						     ZYDIS_REGCLASS_ZMM};
	if (steps == 1 && x86_gpr_of(*reg) != X86_NO_GPR && x86_register_size(*reg) == 8) {
		*reg = x86_gpr_register(x86_gpr_of(*reg), 4);
		return true;
	}
	int index = x86_is_vector(*reg) ? (int)x86_register_size(*reg) / 32 - steps : -1;
	if (index < 0 || index > 2)
		return false;
	*reg = ZydisRegisterEncode(classes[index], (ZyanU8)ZydisRegisterGetId(*reg));
	return true;
}

// V8 gives registers their widest names, and the size in a suffix: xorl rax,rax.
static void mend_v8(struct x86_parser *p)
{
	struct x86_insn *draft = &p->draft;
	bool extends = draft->mnemonic == M(MOVZX) || draft->mnemonic == M(MOVSX) ||
		       draft->mnemonic == M(MOVSXD);
	if (!draft->operand_count || draft->mnemonic == M(RET))
		draft->operand_size = p->spelling.operand_size = 0;
	for (unsigned i = 0; i < draft->operand_count; i++)
		narrow_gpr(&draft->operands[i],
			   extends && i ? p->spelling.memory_size : p->spelling.operand_size);
}

static void mend_ryujit(struct x86_parser *p)
{
	struct x86_insn *draft = &p->draft;
	struct insn_operand *operands = draft->operands;
	// It names the whole register where writing the lower half clears the upper.
	if (draft->mnemonic == M(MOVZX) ||
	    (draft->mnemonic == M(XOR) && operands[0].reg == operands[1].reg)) {
		narrow_gpr(&operands[0], 4);
		narrow_gpr(&operands[1], 4);
	}
	// These narrow their elements, and an encoder would rather widen the memory.
	if (operands[1].kind == INSN_MEMORY && operands[1].size == 32 && !draft->broadcast &&
	    (draft->mnemonic == M(VCVTPD2PS) || draft->mnemonic == M(VCVTPD2DQ) ||
	     draft->mnemonic == M(VCVTTPD2DQ)))
		resize(&operands[0].reg, x86_register_size(operands[0].reg) == 32);
	if (draft->mnemonic == M(VGATHERQPS) || draft->mnemonic == M(VPGATHERQD))
		p->statement->doubt = "or with a wider index: the JIT prints both alike";
	if (draft->mnemonic != M(VMOVD) && draft->mnemonic != M(MOVD))
		return;
	const struct insn_operand *scalar = &operands[x86_is_vector(operands[0].reg)];
	if (scalar->kind == INSN_MEMORY && scalar->size == 8)
		draft->mnemonic = draft->mnemonic == M(MOVD) ? M(MOVQ) : M(VMOVQ);
	else if (scalar->reg && x86_register_size(scalar->reg) == 8)
		p->statement->doubt = "or of 32 bits: .NET 8 prints both alike";
}

void x86_parser_mend_dialect(struct x86_parser *p)
{
	if (p->statement->dialect == DIALECT_V8)
		mend_v8(p);
	else if (p->statement->dialect == DIALECT_RYUJIT)
		mend_ryujit(p);
}

// The JIT names all registers at the instruction's width, and a gather's index as an xmm.
static bool encode_resized(const struct x86_insn *draft, struct x86_insn *ret)
{
	for (int steps = 1; steps <= 2; steps++) {
		for (unsigned i = draft->operand_count; i--;) {
			struct x86_insn trial = *draft;
			struct insn_operand *operand = &trial.operands[i];
			if ((operand->kind == INSN_MEMORY ? resize(&operand->index, -steps)
							  : resize(&operand->reg, steps)) &&
			    x86_encode(&trial, ret) == X86_ENCODED)
				return true;
		}
	}
	return false;
}

static bool is_lane_move(ZydisMnemonic mnemonic)
{
	return (mnemonic >= M(VEXTRACTF128) && mnemonic <= M(VEXTRACTI64X4)) ||
	       (mnemonic >= M(VINSERTF128) && mnemonic <= M(VINSERTI64X4));
}

bool x86_parser_encode_dialect(struct x86_parser *p, struct x86_insn *ret)
{
	struct x86_insn trial = p->draft;
	unsigned count = trial.operand_count;
	if (p->statement->dialect != DIALECT_RYUJIT || !count || count == INSN_OPERANDS_MAX)
		return false;
	// .NET 10 leaves out which lane.
	if (is_lane_move(trial.mnemonic) && trial.operands[count - 1].kind != INSN_IMMEDIATE) {
		trial.operands[trial.operand_count++] =
			(struct insn_operand){INSN_IMMEDIATE, .text = "<lane not shown>"};
		return x86_encode(&trial, ret) == X86_ENCODED || encode_resized(&trial, ret);
	}
	if (encode_resized(&trial, ret))
		return true;
	// It prints a destination once if that is the first source too.
	if (!x86_is_vector(trial.operands[0].reg))
		return false;
	memmove(&trial.operands[1], &trial.operands[0],
		trial.operand_count++ * sizeof(trial.operands[0]));
	return x86_encode(&trial, ret) == X86_ENCODED;
}
