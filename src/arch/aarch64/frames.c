// Frames of AArch64, by its procedure call standard (AAPCS64).
#include "arch/aarch64/frames.h"

#include "base/alloc.h"
#include "base/text.h"

#define X A64_FRAME_X

enum { GDB_PROLOGUE_MAX = 128 };

const uint8_t a64_frame_registers[A64_GPR_COUNT + 1] = {
	X(0),  X(1),  X(2),	   X(3),	  X(4),	       X(5),	    X(6),  X(7),  X(8),
	X(9),  X(10), X(11),	   X(12),	  X(13),       X(14),	    X(15), X(16), X(17),
	X(18), X(19), X(20),	   X(21),	  X(22),       X(23),	    X(24), X(25), X(26),
	X(27), X(28), REGISTER_FP, REGISTER_LINK, REGISTER_SP, REGISTER_PC,
};

// bl, and blr with or without a signature.
static bool ends_with_call(const uint8_t code[CALL_LENGTH_MAX])
{
	uint32_t word = a64_word(code + CALL_LENGTH_MAX - A64_LENGTH);
	return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

static uint8_t whole_register(unsigned reg)
{
	int gpr = aarch64_isa.whole_gpr_of(reg);
	return gpr == NO_GPR ? REGISTER_NONE : a64_frame_registers[gpr];
}

static void add_op(struct stack_effect *effect, enum stack_op_kind kind, uint8_t to, uint8_t from,
		   int64_t offset)
{
	if (to != REGISTER_NONE)
		effect->ops[effect->op_count++] =
			(struct stack_op){(uint8_t)kind, to, from, offset};
}

static void add_access(struct stack_effect *effect, const struct insn *insn, bool is_store)
{
	unsigned count = insn->operand_count - 1U;
	const struct insn_operand *memory = &insn->operands[is_store ? 0 : count];
	const struct insn_operand *data = &insn->operands[is_store];
	uint8_t base = whole_register(memory->base);
	if (base == REGISTER_NONE || memory->index || count > 2)
		return;
	// A load may replace its own base, as `ldp x29, x30, [x29]` does.
	bool is_reversed = !is_store && whole_register(data->reg) == base;
	for (unsigned n = 0; n < count; n++) {
		unsigned i = is_reversed ? count - 1 - n : n;
		int64_t offset = memory->value + (int64_t)i * (memory->size / count);
		if (is_store)
			add_op(effect, STACK_STORE, base, whole_register(data[i].reg), offset);
		else if (base == REGISTER_SP || base == REGISTER_FP)
			add_op(effect, STACK_LOAD, whole_register(data[i].reg), base, offset);
	}
	struct a64_detail detail = a64_detail_of(insn);
	if (detail.writes_back)
		add_op(effect, STACK_SET, base, base, detail.writeback);
}

static void add_ops(struct stack_effect *effect, const struct insn *insn)
{
	const struct insn_operand *left = &insn->operands[1], *right = left + 1;
	uint8_t to = whole_register(insn->operands[0].reg), from = whole_register(left->reg);
	bool is_sum = a64_is(insn, "add") || a64_is(insn, "sub");
	if (text_is_among(a64_name(insn), "str stur stp ldr ldur ldp")) {
		add_access(effect, insn, a64_name(insn)[0] == 's');
	} else if (insn->operation == OPERATION_MOVE && left->kind == INSN_IMMEDIATE) {
		int gpr = a64_gpr_of(insn->operands[0].reg);
		if (gpr != NO_GPR)
			add_op(effect, STACK_SET, a64_frame_registers[gpr], REGISTER_NONE,
			       left->value);
	} else if (insn->operation == OPERATION_TAKE_ADDRESS) {
		if (left->base && !left->index)
			add_op(effect, STACK_SET, to, whole_register(left->base), left->value);
	} else if (from == REGISTER_NONE) {
		return;
	} else if (insn->operation == OPERATION_MOVE ||
		   (insn->operation == OPERATION_ADD && right->kind == INSN_IMMEDIATE)) {
		add_op(effect, STACK_SET, to, from, right->value);
	} else if (is_sum && to == from && whole_register(right->reg) != REGISTER_NONE &&
		   !(a64_word(insn->bytes) & (to == REGISTER_SP ? 0x1c00 : 0xfc00))) { // no shift
		add_op(effect, a64_is(insn, "add") ? STACK_ADD : STACK_SUBTRACT, to,
		       whole_register(right->reg), 0);
	}
}

static bool stack_effect(struct bytes code, uint64_t address, struct stack_effect *ret)
{
	struct insn insn;
	if (!a64_decode(code.data, code.len, address, &insn)) {
		*ret = (struct stack_effect){.length = code.len < A64_LENGTH ? 0 : A64_LENGTH};
		// SVE's addvl and addpl make room on the stack.
		if (ret->length && (a64_word(code.data) & 0xffa0f81f) == 0x0420501f)
			ret->writes = REGISTER_BIT(REGISTER_SP);
		return false;
	}
	*ret = (struct stack_effect){.length = A64_LENGTH, .flow = insn.flow};
	ret->has_target = insn_branch_target(&insn, &ret->target);
	// Signing a return address, or checking it, does not change where it leads.
	if (text_is_among(a64_name(&insn), "pacia pacib autia autib paciza autiza xpaci"))
		insn.writes &= ~((gpr_set)1 << A64_LR);
	for (gpr_set left = insn.writes; left; left &= left - 1)
		ret->writes |= REGISTER_BIT(a64_frame_registers[__builtin_ctzll(left)]);
	ret->moves_sp_by_register = insn.operands[0].reg == A64_X + A64_SP &&
				    insn.operands[0].is_written &&
				    (insn.reads & ~((gpr_set)1 << A64_SP));
	add_ops(ret, &insn);
	return true;
}

// gdb 13 follows the moves of the stack pointer and the stores, up to the first branch.
static enum known_prologue known_prologue(struct bytes code)
{
	enum known_prologue known = PROLOGUE_UNKNOWN;
	struct stack_effect effect;
	for (size_t at = 0; at < MIN(code.len, GDB_PROLOGUE_MAX); at += A64_LENGTH) {
		if (!stack_effect((struct bytes){code.data + at, code.len - at}, at, &effect) ||
		    effect.flow != FLOW_NEXT)
			break;
		for (const struct stack_op *op = effect.ops; op < effect.ops + effect.op_count;
		     op++) {
			if (op->kind == STACK_STORE && op->from == REGISTER_FP)
				known = PROLOGUE_SAVES_FP;
			if (known && op->kind == STACK_SET && op->to == REGISTER_FP &&
			    op->from == REGISTER_SP)
				return PROLOGUE_SETS_FP;
		}
	}
	return known;
}

const struct arch_frames aarch64_frames = {
	.from_dwarf = a64_frame_registers,
	.dwarf_count = ARRAY_LEN(a64_frame_registers),
	.callee_saved = REGISTER_BIT(REGISTER_FP) | (REGISTER_BIT(X(29)) - REGISTER_BIT(X(19))),
	.has_link_register = true,
	.signature_bits = 0xffff000000000000, // Linux gives a process 48 bits of addresses
	.stack_alignment = 16,
	.arguments = {X(0), X(1), X(2), X(3), X(4), X(5)},
	.sp_name = "sp",
	.fp_name = "x29",
	.frame_setup = "stp x29, x30, [sp, #-16]!; mov x29, sp",
	.ends_with_call = ends_with_call,
	.stack_effect = stack_effect,
	.known_prologue = known_prologue,
};
