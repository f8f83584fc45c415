// Clozure CL's syntax: (leal (@ (% arg_y) (% arg_z)) (% imm0.l)). docs/ccl.md is its reference.
#include <ctype.h>

#include "x86/names.h"
#include "x86/printers.h"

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

void x86_print_ccl(struct strbuf *out, const struct x86_insn *insn, bool lisp_names)
{
	(void)lisp_names;
	x86_print_att(out, insn);
}
