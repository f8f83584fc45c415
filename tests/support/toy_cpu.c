#include "support/toy_cpu.h"

#include <inttypes.h>

#include "arch/idioms.h"
#include "base/alloc.h"

// A letter for each operand: a, b and c are registers that are read, and A one that is written; n
// and i are the numbers n and c; m and M are memory at b + c that is read and written; x is the
// indexed memory; t is a target, p the word at n, and & its address.
static const struct form {
	const char *name, *operands;
	enum insn_operation operation;
	enum insn_flow flow;
} forms[TOY_OPCODE_COUNT] = {
	[TOY_NOP] = {"nop", "", OPERATION_NOP, FLOW_NEXT},
	[TOY_LI] = {"li", "An", OPERATION_MOVE, FLOW_NEXT},
	[TOY_ADR] = {"adr", "A&", OPERATION_TAKE_ADDRESS, FLOW_NEXT},
	[TOY_LDR] = {"ldr", "Ap", OPERATION_MOVE, FLOW_NEXT},
	[TOY_FLD] = {"fld", "p", OPERATION_OTHER, FLOW_NEXT},
	[TOY_LD] = {"ld", "Am", OPERATION_MOVE, FLOW_NEXT},
	[TOY_ST] = {"st", "Ma", OPERATION_MOVE, FLOW_NEXT},
	[TOY_LDX] = {"ldx", "Ax", OPERATION_MOVE_SIGNED, FLOW_NEXT},
	[TOY_ADD] = {"add", "Abc", OPERATION_ADD, FLOW_NEXT},
	[TOY_ADDI] = {"addi", "Abi", OPERATION_ADD, FLOW_NEXT},
	[TOY_CMP] = {"cmp", "an", OPERATION_COMPARE, FLOW_NEXT},
	[TOY_BHI] = {"bhi", "t", OPERATION_IF_ABOVE, FLOW_CONDITIONAL},
	[TOY_BZ] = {"bz", "at", OPERATION_OTHER, FLOW_CONDITIONAL},
	[TOY_B] = {"b", "t", OPERATION_OTHER, FLOW_JUMP},
	[TOY_BL] = {"bl", "t", OPERATION_OTHER, FLOW_CALL},
	[TOY_BR] = {"br", "a", OPERATION_OTHER, FLOW_JUMP},
	[TOY_BLR] = {"blr", "a", OPERATION_OTHER, FLOW_CALL},
	[TOY_RET] = {"ret", "", OPERATION_OTHER, FLOW_RETURN},
};

// A register's id is its number plus 1.
static int gpr_of(unsigned reg)
{
	return (int)reg - 1;
}

static unsigned use_register(gpr_set *set, unsigned number)
{
	number %= TOY_REGISTER_COUNT;
	*set |= (gpr_set)1 << number;
	return number + 1;
}

static struct insn_operand decode_operand(struct insn *insn, char letter)
{
	const uint8_t *bytes = insn->bytes;
	int64_t n = insn_sign_extend(bytes[2] | bytes[3] << 8, 2),
		c = insn_sign_extend(bytes[3], 1);
	switch (letter) {
	case 'A':
		return (struct insn_operand){INSN_REGISTER, 8, .is_written = true,
					     .reg = use_register(&insn->writes, bytes[1])};
	case 'n':
	case 'i':
		return (struct insn_operand){INSN_IMMEDIATE, 8, .is_extended = true,
					     .value = letter == 'n' ? n : c};
	case 'm':
	case 'M':
		return (struct insn_operand){INSN_MEMORY, 8, .is_written = letter == 'M',
					     .base = use_register(&insn->reads, bytes[2]),
					     .value = c};
	case 'x': {
		unsigned base = use_register(&insn->reads, bytes[2]);
		return (struct insn_operand){INSN_MEMORY, 4, .scale = 4, .base = base,
					     .index = use_register(&insn->reads, bytes[3])};
	}
	case 't':
		return (struct insn_operand){INSN_TARGET,
					     .value = (int64_t)insn->address + n * TOY_LENGTH};
	case 'p':
	case '&':
		return (struct insn_operand){INSN_MEMORY, letter == 'p' ? 8 : 0,
					     .is_relative = true, .value = (n - 1) * TOY_LENGTH};
	default:
		return (struct insn_operand){
			INSN_REGISTER, 8,
			.reg = use_register(&insn->reads, bytes[1 + letter - 'a'])};
	}
}

static bool decode(void **cache, const uint8_t *code, size_t len, uint64_t address,
		   struct insn *ret)
{
	(void)cache;
	*ret = (struct insn){.address = address, .length = (uint8_t)MIN(len, TOY_LENGTH)};
	memcpy(ret->bytes, code, ret->length);
	if (len < TOY_LENGTH || !code[0] || code[0] >= TOY_OPCODE_COUNT)
		return false;
	const struct form *form = &forms[code[0]];
	ret->mnemonic = code[0];
	ret->operation = form->operation;
	ret->flow = form->flow;
	for (const char *letter = form->operands; *letter; letter++)
		ret->operands[ret->operand_count++] = decode_operand(ret, *letter);
	if (form->flow == FLOW_CALL)
		use_register(&ret->writes, TOY_LINK);
	if (form->flow == FLOW_RETURN)
		use_register(&ret->reads, TOY_LINK);
	return true;
}

static const char *undecoded_note(const struct insn *insn)
{
	return insn->length < TOY_LENGTH ? "cut off" : "no such opcode";
}

static void print_gpr(struct strbuf *out, int gpr)
{
	if (gpr < TOY_FP)
		strbuf_printf(out, "r%d", gpr);
	else
		strbuf_add(out, gpr == TOY_FP ? "fp" : gpr == TOY_SP ? "sp" : "lr");
}

static void print_operand(struct strbuf *out, const struct insn_operand *operand)
{
	if (operand->text) {
		strbuf_add(out, operand->text);
	} else if (operand->kind == INSN_REGISTER) {
		print_gpr(out, gpr_of(operand->reg));
	} else if (operand->kind == INSN_TARGET) {
		strbuf_printf(out, "0x%" PRIx64, (uint64_t)operand->value);
	} else if (operand->kind == INSN_IMMEDIATE) {
		strbuf_add_decimal(out, operand->value);
	} else if (operand->is_relative) {
		strbuf_printf(out, ".%+" PRId64, operand->value + TOY_LENGTH);
	} else {
		print_gpr(out, gpr_of(operand->base));
		strbuf_add_char(out, '[');
		if (operand->index)
			print_gpr(out, gpr_of(operand->index));
		else
			strbuf_add_decimal(out, operand->value);
		strbuf_add_char(out, ']');
	}
}

static void print(struct strbuf *out, const struct insn *insn)
{
	strbuf_add(out, insn->mnemonic ? forms[insn->mnemonic].name : ".data");
	for (unsigned i = 0; i < insn->operand_count; i++) {
		strbuf_add(out, i ? ", " : " ");
		print_operand(out, &insn->operands[i]);
	}
}

static bool lanes_of(const struct insn *insn, size_t size, struct lanes *ret)
{
	*ret = (struct lanes){.size = (unsigned)size, .are_floats = true};
	return insn->mnemonic == TOY_FLD;
}

static void add_phrase(struct strbuf *out, struct idiom_site site)
{
	const struct insn *insn = &site.step->insn;
	if (insn->operation != OPERATION_MOVE)
		return;
	print_operand(out, &insn->operands[0]);
	strbuf_add(out, " = ");
	print_operand(out, &insn->operands[1]);
}

static gpr_set registers_needed(const struct insn *insn)
{
	return insn->reads;
}

static const struct syntax syntax = {"toy", "// ", ":", false, print, print_gpr};

static const struct calling_convention convention = {
	.name = "toy",
	.title = "Toy",
	.rules = "arguments in r0 to r3",
	.register_count = 4,
	.registers = {0, 1, 2, 3},
	.preserved = 0x7fff0000,
};

const struct isa toy_isa = {
	.decode = decode,
	.undecoded_note = undecoded_note,
	.syntaxes = (const struct syntax *const[]){&syntax, NULL},
	.gpr_count = TOY_REGISTER_COUNT,
	.stack_pointer = TOY_SP,
	.frame_pointer = TOY_FP,
	.gpr_of = gpr_of,
	.whole_gpr_of = gpr_of,
	.convention = &convention,
	.lanes_of = lanes_of,
	.add_phrase = add_phrase,
	.registers_needed = registers_needed,
};

const struct arch toy_arch = {.name = "toy", .word_size = 8, .isa = &toy_isa};
