// The syntax of Arm's manuals, which GNU's and LLVM's assemblers take.
#include <inttypes.h>

#include "arch/aarch64/form.h"

void a64_print_register(struct strbuf *out, struct a64_register reg)
{
	if (register_is_general(reg) && reg.number == A64_SP) {
		strbuf_add(out, reg.bank == 'w' ? "wsp" : "sp");
		return;
	}
	strbuf_add_char(out, reg.bank);
	if (reg.number == A64_ZERO)
		strbuf_add(out, "zr");
	else
		strbuf_add_decimal(out, reg.number);
	strbuf_add(out, reg.suffix);
}

// Wide numbers are masks or addresses, and have no sign.
void a64_print_value(struct strbuf *out, const struct term *term)
{
	if (term->text) {
		strbuf_add_bytes(out, term->text, (size_t)term->text_len);
		return;
	}
	bool is_negative = term->kind != TERM_PLACE && term->value < 0 && term->value >= INT32_MIN;
	uint64_t size = is_negative ? -(uint64_t)term->value : (uint64_t)term->value;
	strbuf_add(out, is_negative ? "-" : "");
	strbuf_add(out, size > 9 || term->kind == TERM_PLACE ? "0x" : "");
	strbuf_add_hex(out, size, 1);
}

static void print_immediate(struct strbuf *out, const struct term *term)
{
	strbuf_add(out, term->text && strchr(":[", *term->text) ? "" : "#");
	a64_print_value(out, term);
}

static void print_modifier(struct strbuf *out, const struct term *term)
{
	if (!*term->modifier)
		return;
	strbuf_add(out, ", ");
	strbuf_add(out, term->modifier);
	if (term->amount != NO_AMOUNT) {
		strbuf_add(out, " #");
		strbuf_add_decimal(out, term->amount);
	}
}

static void print_memory(struct strbuf *out, const struct term *term)
{
	strbuf_add_char(out, '[');
	a64_print_register(out, term->reg);
	strbuf_add(out, term->is_post_indexed ? "]" : "");
	if (term->index.bank) {
		strbuf_add(out, ", ");
		a64_print_register(out, term->index);
	} else if (term->value || term->text || term->is_pre_indexed || term->is_post_indexed) {
		strbuf_add(out, ", ");
		print_immediate(out, term);
	}
	print_modifier(out, term);
	strbuf_add(out, term->is_post_indexed ? "" : term->is_pre_indexed ? "]!" : "]");
}

static void print_list(struct strbuf *out, const struct term *term)
{
	struct a64_register reg = term->reg;
	for (unsigned i = 0; i < term->count; i++, reg.number = (uint8_t)((reg.number + 1) % 32)) {
		strbuf_add(out, i ? ", " : "{");
		a64_print_register(out, reg);
	}
	strbuf_add_char(out, '}');
	strbuf_add(out, term->lane);
}

void a64_print_term(struct strbuf *out, const struct term *term)
{
	switch (term->kind) {
	case TERM_MEMORY:
		print_memory(out, term);
		return;
	case TERM_LIST:
		print_list(out, term);
		return;
	case TERM_REGISTER:
		a64_print_register(out, term->reg);
		break;
	case TERM_NUMBER:
		print_immediate(out, term);
		break;
	case TERM_PLACE:
		a64_print_value(out, term);
		break;
	case TERM_WORD:
		for (int i = 0; i < term->text_len; i++)
			strbuf_add_char(out, (char)tolower((unsigned char)term->text[i]));
		break;
	}
	print_modifier(out, term);
}

void a64_print_data(struct strbuf *out, const uint8_t *data, size_t len, unsigned item_size)
{
	strbuf_add(out, item_size == 8	 ? ".quad"
			: item_size == 4 ? ".word"
			: item_size == 2 ? ".hword"
					 : ".byte");
	for (size_t at = 0; at + item_size <= len; at += item_size) {
		uint64_t item = 0;
		memcpy(&item, data + at, item_size);
		strbuf_add(out, at ? ", 0x" : " 0x");
		strbuf_add_hex(out, item, 2 * item_size);
	}
}

static void print(struct strbuf *out, const struct insn *insn)
{
	if (insn->operation == OPERATION_UNKNOWN) {
		strbuf_printf(out, ".inst 0x%08" PRIx32, a64_word(insn->bytes));
		return;
	}
	if (!insn->mnemonic) {
		a64_print_data(out, insn->bytes, insn->length,
			       insn->length == 8 || insn->length == 4 ? insn->length : 1);
		return;
	}
	struct form form;
	a64_form_of(insn, &form);
	strbuf_add(out, form.name);
	for (unsigned i = 0; i < form.count; i++) {
		strbuf_add(out, i ? ", " : " ");
		a64_print_term(out, &form.terms[i]);
	}
}

static void print_gpr(struct strbuf *out, int gpr)
{
	a64_print_register(out, (struct a64_register){'x', (uint8_t)gpr, ""});
}

const struct syntax aarch64_syntax = {"arm", "// ", ":", false, print, print_gpr};
