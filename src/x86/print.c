#include "x86/print.h"

#include "base/reader.h"
#include "x86/names.h"
#include "x86/printers.h"

void x86_add_register(struct strbuf *out, ZydisRegister reg)
{
	if (reg >= ZYDIS_REGISTER_ST0 && reg <= ZYDIS_REGISTER_ST7) {
		char text[] = {'s', 't', '(', (char)('0' + reg - ZYDIS_REGISTER_ST0), ')'};
		strbuf_add_bytes(out, text, sizeof(text));
		return;
	}
	const ZydisShortString *name = ZydisRegisterGetStringWrapped(reg);
	strbuf_add_bytes(out, name->data, name->size);
}

void x86_add_hex(struct strbuf *out, uint64_t value)
{
	strbuf_add(out, "0x");
	strbuf_add_hex(out, value, 1);
}

void x86_add_number(struct strbuf *out, uint64_t value)
{
	if (value < 10)
		strbuf_add_char(out, (char)('0' + value));
	else
		x86_add_hex(out, value);
}

void x86_add_signed_number(struct strbuf *out, int64_t value)
{
	if (value < 0)
		strbuf_add_char(out, '-');
	x86_add_number(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static void add_between(struct strbuf *out, const char *before, const char *word, const char *after)
{
	strbuf_add(out, before);
	strbuf_add(out, word);
	strbuf_add(out, after);
}

void x86_add_prefixes(struct strbuf *out, const struct x86_insn *insn, const char *before,
		      const char *after)
{
	if (insn->segment)
		add_between(out, before, ZydisRegisterGetString(insn->segment), after);
	if (insn->prefixes & X86_SHORT_ADDRESS)
		add_between(out, before, insn->mode == X86_MODE_64 ? "addr32" : "addr16", after);
	unsigned left = insn->prefixes & ~(unsigned)X86_SHORT_ADDRESS;
	for (const struct x86_prefix_name *known = x86_prefix_names; left && known->name; known++) {
		if (left & known->prefix)
			add_between(out, before, known->name, after);
		left &= ~(unsigned)known->prefix;
	}
}

void x86_add_mask(struct strbuf *out, const struct x86_insn *insn, const char *sigil)
{
	if (insn->mask) {
		strbuf_add_char(out, '{');
		add_between(out, sigil, ZydisRegisterGetString(insn->mask), "}");
	}
	if (insn->zeroing)
		strbuf_add(out, "{z}");
}

void x86_add_broadcast(struct strbuf *out, const struct x86_insn *insn)
{
	if (!insn->broadcast)
		return;
	strbuf_add(out, "{1to");
	strbuf_add_decimal(out, insn->broadcast);
	strbuf_add_char(out, '}');
}

int x86_rounding_position(const struct x86_insn *insn)
{
	if (!insn->rounding)
		return -1;
	int i = insn->operand_count - 1;
	while (i > 0 && !x86_is_vector(insn->operands[i].reg))
		i--;
	return i;
}

bool x86_keeps_operand_order(const struct x86_insn *insn)
{
	return insn->mnemonic == ZYDIS_MNEMONIC_ENTER || insn->mnemonic == ZYDIS_MNEMONIC_BOUND ||
	       insn->mnemonic == ZYDIS_MNEMONIC_INVLPGA || insn->is_far;
}

void x86_print_data(struct strbuf *out, const uint8_t *data, size_t len, unsigned item_size,
		    enum x86_syntax syntax)
{
	bool is_ccl = x86_syntax_is_ccl(syntax);
	struct reader items = reader_of(data, len);
	strbuf_add(out, is_ccl ? "(:" : ".");
	strbuf_add(out, x86_data_name(item_size));
	for (bool first = true; reader_left(&items) >= item_size; first = false) {
		uint64_t value = reader_uint(&items, item_size);
		if (is_ccl) {
			strbuf_add(out, " ($ ");
			x86_add_lisp_number(out, (int64_t)value, false);
			strbuf_add_char(out, ')');
		} else {
			strbuf_add(out, first ? " 0x" : ", 0x");
			strbuf_add_hex(out, value, 2 * item_size);
		}
	}
	if (is_ccl)
		strbuf_add_char(out, ')');
}

void x86_print(struct strbuf *out, const struct x86_insn *insn, enum x86_syntax syntax)
{
	if (insn->mnemonic == ZYDIS_MNEMONIC_INVALID)
		x86_print_data(out, insn->bytes, insn->length, 1, syntax);
	else if (syntax == X86_SYNTAX_INTEL)
		x86_print_intel(out, insn);
	else if (syntax == X86_SYNTAX_ATT)
		x86_print_att(out, insn);
	else
		x86_print_ccl(out, insn, syntax == X86_SYNTAX_CCL_LISP);
}
