#include "support/toy_frames.h"

#include "arch/stack_effect.h"

#define FIVE(first) (first), (first) + 1, (first) + 2, (first) + 3, (first) + 4
#define TEN(first) FIVE(REGISTER_OTHERS + (first)), FIVE(REGISTER_OTHERS + (first) + 5)

static const uint8_t from_dwarf[TOY_REGISTER_COUNT] = {TEN(0),	    TEN(10),	 TEN(20),
						       REGISTER_FP, REGISTER_SP, REGISTER_LINK};

static bool ends_with_call(const uint8_t code[CALL_LENGTH_MAX])
{
	uint8_t opcode = code[CALL_LENGTH_MAX - TOY_LENGTH];
	return opcode == TOY_BL || opcode == TOY_BLR;
}

static bool stack_effect(struct bytes code, uint64_t address, struct stack_effect *ret)
{
	struct insn insn;
	*ret = (struct stack_effect){0};
	if (!toy_isa.decode(NULL, code.data, code.len, address, &insn))
		return false;
	*ret = (struct stack_effect){.length = insn.length, .flow = insn.flow};
	ret->has_target = insn_branch_target(&insn, &ret->target);
	for (int gpr = 0; gpr < TOY_REGISTER_COUNT; gpr++)
		if (gpr_set_has(insn.writes, gpr))
			ret->writes |= REGISTER_BIT(from_dwarf[gpr]);
	uint8_t a = from_dwarf[code.data[1] % TOY_REGISTER_COUNT];
	uint8_t b = from_dwarf[code.data[2] % TOY_REGISTER_COUNT];
	int64_t c = insn_sign_extend(code.data[3], 1);
	if (code.data[0] == TOY_ADDI)
		ret->ops[ret->op_count++] = (struct stack_op){STACK_SET, a, b, c};
	else if (code.data[0] == TOY_ST)
		ret->ops[ret->op_count++] = (struct stack_op){STACK_STORE, b, a, c};
	else if (code.data[0] == TOY_LD && b == REGISTER_SP)
		ret->ops[ret->op_count++] = (struct stack_op){STACK_LOAD, a, b, c};
	return true;
}

static enum known_prologue known_prologue(struct bytes code)
{
	(void)code;
	return PROLOGUE_UNKNOWN;
}

static const struct arch_frames frames = {
	.from_dwarf = from_dwarf,
	.dwarf_count = TOY_REGISTER_COUNT,
	.callee_saved =
		(REGISTER_BIT(REGISTER_OTHERS + TOY_FP) - REGISTER_BIT(REGISTER_OTHERS + 16)) |
		REGISTER_BIT(REGISTER_FP),
	.has_link_register = true,
	.stack_alignment = 16,
	.ends_with_call = ends_with_call,
	.stack_effect = stack_effect,
	.known_prologue = known_prologue,
};

const struct arch toy_arch_with_frames = {
	.name = "toy", .word_size = 8, .isa = &toy_isa, .frames = &frames};
