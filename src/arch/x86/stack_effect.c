// What x86 instructions do to the stack, and to the registers from which it may be set.
#include "arch/x86/cache.h"
#include "arch/x86/frames.h"

enum {

	PREFIX_EVEX = 0x62,
	PREFIX_REX2 = 0xd5,
	REX2_MAP_1 = 0x80,
	EVEX_MAP_APX = 4,
	OPCODE_POP_MODRM = 0x8f,
	OPCODE_GROUP_5 = 0xff,
	GROUP_5_PUSH = 6,
};

static uint8_t register_of(ZydisRegister reg)
{
	enum x86_gpr gpr = x86_gpr_of(reg);
	return gpr == X86_NO_GPR ? REGISTER_NONE : x86_frame_registers[gpr];
}

static uint8_t whole_register(const struct x86_insn *insn, const struct insn_operand *operand)
{
	return operand->kind == INSN_REGISTER && operand->size == x86_word_size(insn->mode)
		       ? register_of(operand->reg)
		       : REGISTER_NONE;
}

// Of an address that is one register plus a displacement.
static uint8_t base_register(const struct insn_operand *operand)
{
	return operand->kind == INSN_MEMORY && !operand->index ? register_of(operand->base)
							       : REGISTER_NONE;
}

static void add_op(struct stack_effect *effect, enum stack_op_kind kind, uint8_t to, uint8_t from,
		   int64_t offset)
{
	effect->ops[effect->op_count++] = (struct stack_op){(uint8_t)kind, to, from, offset};
}

static void add_pop(struct stack_effect *effect, const struct x86_insn *insn)
{
	const struct insn_operand *to = &insn->operands[0];
	if (whole_register(insn, to) != REGISTER_NONE)
		add_op(effect, STACK_LOAD, whole_register(insn, to), REGISTER_SP, 0);
	if (to->kind != INSN_REGISTER || register_of(to->reg) != REGISTER_SP)
		add_op(effect, STACK_SET, REGISTER_SP, REGISTER_SP, insn->operand_size);
}

static void add_move(struct stack_effect *effect, const struct x86_insn *insn)
{
	const struct insn_operand *to = &insn->operands[0], *from = &insn->operands[1];
	// A write to 32 bits clears the rest, as the immediate's value shows.
	if (to->kind == INSN_REGISTER && to->size >= 4 && from->kind == INSN_IMMEDIATE)
		add_op(effect, STACK_SET, register_of(to->reg), REGISTER_NONE, from->value);
	else if (whole_register(insn, to) != REGISTER_NONE &&
		 whole_register(insn, from) != REGISTER_NONE)
		add_op(effect, STACK_SET, whole_register(insn, to), whole_register(insn, from), 0);
	else if (base_register(to) != REGISTER_NONE)
		add_op(effect, STACK_STORE, base_register(to), whole_register(insn, from),
		       to->value);
}

static void add_sum(struct stack_effect *effect, const struct x86_insn *insn)
{
	const struct insn_operand *amount = &insn->operands[1];
	bool subtracts = insn->mnemonic == ZYDIS_MNEMONIC_SUB;
	uint8_t to = whole_register(insn, &insn->operands[0]);
	int64_t number = insn_sign_extend(amount->value, x86_word_size(insn->mode));
	if (to != REGISTER_NONE && amount->kind == INSN_IMMEDIATE)
		add_op(effect, STACK_SET, to, to, subtracts ? -number : number);
	else if (to != REGISTER_NONE && whole_register(insn, amount) != REGISTER_NONE)
		add_op(effect, subtracts ? STACK_SUBTRACT : STACK_ADD, to,
		       whole_register(insn, amount), 0);
}

static void add_ops(struct stack_effect *effect, const struct x86_insn *insn)
{
	const struct insn_operand *to = &insn->operands[0], *from = &insn->operands[1];
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
		add_op(effect, STACK_STORE, REGISTER_SP, whole_register(insn, to),
		       -insn->operand_size);
		add_op(effect, STACK_SET, REGISTER_SP, REGISTER_SP, -insn->operand_size);
		break;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPFD:
	case ZYDIS_MNEMONIC_POPFQ:
		add_pop(effect, insn);
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		add_op(effect, STACK_SET, REGISTER_SP, REGISTER_FP, x86_word_size(insn->mode));
		add_op(effect, STACK_LOAD, REGISTER_FP, REGISTER_SP,
		       -(int64_t)x86_word_size(insn->mode));
		break;
	case ZYDIS_MNEMONIC_MOV:
		add_move(effect, insn);
		break;
	case ZYDIS_MNEMONIC_LEA:
		if (whole_register(insn, to) != REGISTER_NONE &&
		    base_register(from) != REGISTER_NONE)
			add_op(effect, STACK_SET, whole_register(insn, to), base_register(from),
			       from->value);
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
		add_sum(effect, insn);
		break;
	default:
		break;
	}
}

void x86_stack_effect(const struct x86_insn *insn, struct stack_effect *ret)
{
	*ret = (struct stack_effect){.length = insn->length, .flow = insn->flow};
	ret->has_target = insn_branch_target(&insn->common, &ret->target);
	for (uint64_t left = insn->writes; left; left &= left - 1)
		ret->writes |= REGISTER_BIT(x86_frame_registers[__builtin_ctzll(left)]);
	if (ret->flow == FLOW_CALL || ret->flow == FLOW_RETURN)
		ret->writes &= ~REGISTER_BIT(REGISTER_SP);
	ret->moves_sp_by_register = stack_effect_writes(ret, REGISTER_SP) &&
				    whole_register(insn, &insn->operands[0]) == REGISTER_SP &&
				    insn->operands[1].kind == INSN_REGISTER;
	add_ops(ret, insn);
}

// APX has push2 and pop2 in its own map of EVEX, and pushes and pops with a REX2 prefix.
static bool apx_pushes_or_pops(const uint8_t *bytes)
{
	bool is_rex2 = bytes[0] == PREFIX_REX2 && !(bytes[1] & REX2_MAP_1);
	if (!is_rex2 && (bytes[0] != PREFIX_EVEX || (bytes[1] & 7) != EVEX_MAP_APX))
		return false;
	const uint8_t *opcode = bytes + (is_rex2 ? 2 : 4);
	return (is_rex2 && (*opcode & 0xf0) == 0x50) || *opcode == OPCODE_POP_MODRM ||
	       (*opcode == OPCODE_GROUP_5 && (opcode[1] >> 3 & 7) == GROUP_5_PUSH);
}

bool x86_decode_stack_effect(struct bytes code, uint64_t address, struct stack_effect *ret)
{
	struct x86_insn insn;
	if (x86_decode_often(code.data, code.len, address, &insn)) {
		x86_stack_effect(&insn, ret);
		return true;
	}
	*ret = (struct stack_effect){.length = x86_is_unknown(&insn) ? insn.length : 0};
	if (ret->length && apx_pushes_or_pops(insn.bytes))
		ret->writes = REGISTER_BIT(REGISTER_SP);
	return false;
}

bool x86_32_decode_stack_effect(struct bytes code, uint64_t address, struct stack_effect *ret)
{
	struct x86_insn insn;
	if (!x86_decode_mode(X86_MODE_32, code.data, code.len, address, &insn)) {
		*ret = (struct stack_effect){.length = x86_is_unknown(&insn) ? insn.length : 0};
		return false;
	}
	x86_stack_effect(&insn, ret);
	// Position-independent code calls the next instruction only to push its address.
	if (ret->flow == FLOW_CALL && ret->has_target && ret->target == address + insn.length) {
		*ret = (struct stack_effect){.length = insn.length,
					     .writes = REGISTER_BIT(REGISTER_SP)};
		add_op(ret, STACK_STORE, REGISTER_SP, REGISTER_NONE, -insn.operand_size);
		add_op(ret, STACK_SET, REGISTER_SP, REGISTER_SP, -insn.operand_size);
	}
	return true;
}
