#include "arch/x86/print.h"

#include "arch/x86/names.h"
#include "arch/x86/printers.h"
#include "base/reader.h"
#include "base/text.h"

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

static void add_prefix(struct strbuf *out, const char *name, bool is_ccl)
{
	size_t braces = is_ccl && name[0] == '{';
	strbuf_add(out, is_ccl ? "(" : "");
	strbuf_add_bytes(out, name + braces, strlen(name) - 2 * braces);
	strbuf_add(out, is_ccl ? ") " : " ");
}

void x86_add_prefixes(struct strbuf *out, const struct x86_insn *insn, bool is_ccl)
{
	if (insn->segment)
		add_prefix(out, ZydisRegisterGetString(insn->segment), is_ccl);
	if (insn->prefixes & X86_SHORT_ADDRESS)
		add_prefix(out, insn->mode == X86_MODE_64 ? "addr32" : "addr16", is_ccl);
	unsigned left = insn->prefixes & ~(unsigned)X86_SHORT_ADDRESS;
	for (const struct x86_prefix_name *known = x86_prefix_names; left && known->name; known++) {
		if (left & known->prefix)
			add_prefix(out, known->name, is_ccl);
		left &= ~(unsigned)known->prefix;
	}
}

void x86_add_mask(struct strbuf *out, const struct x86_insn *insn, const char *sigil)
{
	if (insn->mask) {
		strbuf_add_char(out, '{');
		strbuf_add(out, sigil);
		x86_add_register(out, insn->mask);
		strbuf_add_char(out, '}');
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

static struct insn_operand string_memory(const struct x86_insn *insn, enum x86_gpr pointer,
					 ZydisRegister segment)
{
	unsigned size = x86_word_size(insn->mode) / (insn->prefixes & X86_SHORT_ADDRESS ? 2 : 1);
	return (struct insn_operand){INSN_MEMORY, insn->operand_size, .segment = segment,
				     .base = x86_gpr_register(pointer, size)};
}

// AT&T and CCL spell out the operands that a string instruction implies.
static void add_string_operands(struct x86_insn *insn)
{
	const char *name = ZydisMnemonicGetString(insn->mnemonic);
	struct insn_operand value = {INSN_REGISTER, insn->operand_size,
				     .reg = x86_gpr_register(X86_RAX, insn->operand_size)};
	struct insn_operand source =
		string_memory(insn, X86_RSI, insn->segment ? insn->segment : ZYDIS_REGISTER_DS);
	struct insn_operand destination = string_memory(insn, X86_RDI, ZYDIS_REGISTER_ES);
	bool has_source = insn->reads >> X86_RSI & 1;
	bool has_destination = insn->reads >> X86_RDI & 1;
	bool stores = text_starts_with(name, "movs") || text_starts_with(name, "stos");
	struct insn_operand other = has_source && has_destination ? source : value;
	insn->operands[stores ? 0 : 1] = has_destination ? destination : source;
	insn->operands[stores ? 1 : 0] = other;
	insn->operand_count = 2;
	insn->segment = ZYDIS_REGISTER_NONE;
	insn->prefixes &= ~(unsigned)X86_SHORT_ADDRESS;
}

void x86_print(struct strbuf *out, const struct x86_insn *insn, enum x86_syntax syntax)
{
	struct x86_insn spelled_out;
	struct ccl_trap_use trap;
	if (insn->category == ZYDIS_CATEGORY_STRINGOP && syntax != X86_SYNTAX_INTEL) {
		spelled_out = *insn;
		add_string_operands(&spelled_out);
		insn = &spelled_out;
	}
	if (syntax == X86_SYNTAX_CCL_LISP && ccl_trap_decode(insn->bytes, insn->length, &trap) &&
	    trap.length == insn->length)
		x86_print_ccl_trap(out, &trap);
	else if (insn->mnemonic == ZYDIS_MNEMONIC_INVALID)
		x86_print_data(out, insn->bytes, insn->length, 1, syntax);
	else if (syntax == X86_SYNTAX_INTEL)
		x86_print_intel(out, insn);
	else if (syntax == X86_SYNTAX_ATT)
		x86_print_att(out, insn);
	else
		x86_print_ccl(out, insn, syntax == X86_SYNTAX_CCL_LISP);
}
