// Clozure CL's syntax: (leal (@ (% arg_y) (% arg_z)) (% imm0.l)). docs/ccl.md is its reference.
#include <ctype.h>

#include "arch/x86/names.h"
#include "arch/x86/printers.h"

enum { LARGEST_DECIMAL = 100 };

void x86_add_lisp_number(struct strbuf *out, int64_t value, bool is_signed)
{
	bool is_negative = is_signed && value < 0;
	uint64_t magnitude = is_negative ? -(uint64_t)value : (uint64_t)value;
	if (magnitude <= LARGEST_DECIMAL) {
		strbuf_add_decimal(out, value);
		return;
	}
	strbuf_add(out, is_negative ? "#x-" : "#x");
	size_t start = out->len;
	strbuf_add_hex(out, magnitude, 1);
	for (size_t i = start; i < out->len; i++)
		out->data[i] = (char)toupper(out->data[i]);
}

static void add_register(struct strbuf *out, ZydisRegister reg, bool lisp_names)
{
	strbuf_add(out, " (% ");
	if (lisp_names)
		ccl_add_register(out, reg);
	else
		strbuf_add(out, ZydisRegisterGetString(reg));
	strbuf_add_char(out, ')');
}

// A constant stands as Lisp prints it; any other name is the address of a label.
static void add_symbolic(struct strbuf *out, const char *text)
{
	bool is_label = isalpha((unsigned char)text[0]) || (text[0] && strchr("_.@|", text[0]));
	strbuf_add(out, is_label ? " (:^ " : " ");
	strbuf_add(out, text);
	strbuf_add(out, is_label ? ")" : "");
}

static void add_value(struct strbuf *out, const struct insn_operand *operand, bool is_signed)
{
	if (operand->text) {
		add_symbolic(out, operand->text);
		return;
	}
	strbuf_add_char(out, ' ');
	x86_add_lisp_number(out, operand->value, is_signed);
}

static void add_memory(struct strbuf *out, const struct insn_operand *memory, bool lisp_names)
{
	strbuf_add(out, " (@");
	if (memory->segment)
		add_register(out, memory->segment, false);
	if (memory->has_displacement || memory->text)
		add_value(out, memory, true);
	if (memory->base)
		add_register(out, memory->base, lisp_names);
	if (memory->index)
		add_register(out, memory->index, lisp_names);
	if (memory->index && (memory->scale > 1 || !memory->base)) {
		strbuf_add_char(out, ' ');
		strbuf_add_decimal(out, memory->scale);
	}
	strbuf_add_char(out, ')');
}

static void add_operand(struct strbuf *out, const struct insn_operand *operand, bool lisp_names)
{
	if (operand->kind == INSN_REGISTER) {
		add_register(out, operand->reg, lisp_names);
	} else if (operand->kind == INSN_MEMORY) {
		add_memory(out, operand, lisp_names);
	} else if (operand->kind == INSN_IMMEDIATE) {
		strbuf_add(out, " ($");
		add_value(out, operand, operand->is_extended);
		strbuf_add_char(out, ')');
	} else if (operand->text) {
		strbuf_add_char(out, ' ');
		strbuf_add(out, operand->text);
	} else {
		add_value(out, operand, false);
	}
}

// CCL's decoder ends before AVX, so these forms are our own.
static void add_evex_options(struct strbuf *out, const struct x86_insn *insn)
{
	if (insn->mask)
		strbuf_printf(out, " (:mask (%% %s))", ZydisRegisterGetString(insn->mask));
	if (insn->zeroing)
		strbuf_add(out, " (:zero)");
	if (insn->broadcast)
		strbuf_printf(out, " (:broadcast %u)", insn->broadcast);
	if (insn->rounding)
		strbuf_printf(out, " (:%s)", x86_rounding_names[insn->rounding]);
}

static bool is_lisp_call(const struct x86_insn *insn)
{
	const struct insn_operand *callee = &insn->operands[0];
	return insn->flow == FLOW_CALL && !insn->is_far && insn->operand_size == 8 &&
	       (callee->kind != INSN_MEMORY || callee->base || callee->index);
}

void x86_print_ccl(struct strbuf *out, const struct x86_insn *insn, bool lisp_names)
{
	x86_add_prefixes(out, insn, true);
	const char *subprimitive = lisp_names ? ccl_subprimitive_of(insn) : NULL;
	if (subprimitive) {
		// The two spaces are CCL's.
		strbuf_printf(out, "(%s (@ " CCL_SUBPRIMITIVE_PREFIX "%s))",
			      insn->flow == FLOW_CALL ? "lisp-call " : "jmp", subprimitive);
		return;
	}
	if (lisp_names && ccl_recovers_fn(insn) && !insn->operands[1].text) {
		strbuf_add(out, "(recover-fn-from-rip)");
		return;
	}
	unsigned count = insn->operand_count;
	strbuf_add_char(out, '(');
	if (lisp_names && is_lisp_call(insn))
		strbuf_add(out, "lisp-call");
	else
		count = x86_add_mnemonic(out, insn, X86_SYNTAX_CCL);
	bool in_order = x86_keeps_operand_order(insn);
	for (unsigned n = 0; n < count; n++)
		add_operand(out, &insn->operands[in_order ? n : count - 1 - n], lisp_names);
	add_evex_options(out, insn);
	strbuf_add_char(out, ')');
}

void x86_print_ccl_trap(struct strbuf *out, const struct ccl_trap_use *use)
{
	strbuf_add_char(out, '(');
	strbuf_add(out, use->trap->name);
	for (unsigned i = 0; i < use->operand_count; i++)
		add_operand(out, &use->operands[i], true);
	strbuf_add_char(out, ')');
}
