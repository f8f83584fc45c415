// AT&T syntax, spelled as objdump and gdb spell it: lea (%rdi,%rsi,1),%eax
#include "arch/x86/names.h"
#include "arch/x86/printers.h"

static void add_register(struct strbuf *out, ZydisRegister reg)
{
	strbuf_add_char(out, '%');
	x86_add_register(out, reg);
}

static void add_memory(struct strbuf *out, const struct insn_operand *memory)
{
	bool has_register = memory->base || memory->index;
	if (memory->segment) {
		add_register(out, memory->segment);
		strbuf_add_char(out, ':');
	}
	if (memory->text) {
		strbuf_add(out, memory->text);
	} else if (has_register && memory->value < 0) {
		strbuf_add_char(out, '-');
		x86_add_hex(out, -(uint64_t)memory->value);
	} else if (memory->has_displacement) {
		x86_add_hex(out, (uint64_t)memory->value);
	}
	if (!has_register)
		return;
	strbuf_add_char(out, '(');
	if (memory->base)
		add_register(out, memory->base);
	if (memory->index) {
		strbuf_add_char(out, ',');
		add_register(out, memory->index);
		strbuf_add_char(out, ',');
		strbuf_add_char(out, (char)('0' + memory->scale));
	}
	strbuf_add_char(out, ')');
}

static void add_operand(struct strbuf *out, const struct x86_insn *insn,
			const struct insn_operand *operand)
{
	if (operand->kind == INSN_IMMEDIATE)
		strbuf_add_char(out, '$');
	else if (operand->kind != INSN_TARGET &&
		 (insn->flow == FLOW_CALL || insn->flow == FLOW_JUMP))
		strbuf_add_char(out, '*');
	if (operand->kind == INSN_REGISTER) {
		add_register(out, operand->reg);
	} else if (operand->kind == INSN_MEMORY) {
		add_memory(out, operand);
		x86_add_broadcast(out, insn);
	} else if (operand->text) {
		strbuf_add(out, operand->text);
	} else {
		x86_add_hex(out, insn_truncate(operand->value,
					       operand->is_extended ? operand->size : 8));
	}
}

void x86_print_att(struct strbuf *out, const struct x86_insn *insn)
{
	x86_add_prefixes(out, insn, false);
	int count = (int)x86_add_mnemonic(out, insn, X86_SYNTAX_ATT);
	int rounding = x86_rounding_position(insn);
	bool in_order = x86_keeps_operand_order(insn);
	for (int n = 0; n < count; n++) {
		int i = in_order ? n : count - 1 - n;
		strbuf_add_char(out, n == 0 ? ' ' : ',');
		if (i == rounding) {
			strbuf_add_char(out, '{');
			strbuf_add(out, x86_rounding_names[insn->rounding]);
			strbuf_add(out, "},");
		}
		add_operand(out, insn, &insn->operands[i]);
		if (i == 0)
			x86_add_mask(out, insn, "%");
	}
}
