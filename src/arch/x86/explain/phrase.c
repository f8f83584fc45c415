#include "arch/x86/explain/phrase.h"

#include "arch/scanner.h"
#include "arch/x86/isa.h"
#include "arch/x86/names.h"
#include "arch/x86/printers.h"
#include "arch/x86/shorthand.h"

void phrase_add_register(struct strbuf *out, ZydisRegister reg, const struct syntax *syntax)
{
	if (syntax == &x86_syntaxes[X86_SYNTAX_CCL_LISP])
		ccl_add_register(out, reg);
	else
		x86_add_register(out, reg);
}

// Counts and offsets read best in decimal, masks and addresses in hex.
static void add_number(struct strbuf *out, int64_t value)
{
	enum { LARGEST_DECIMAL = 100 };
	if (value >= -LARGEST_DECIMAL && value <= LARGEST_DECIMAL)
		strbuf_add_decimal(out, value);
	else
		x86_add_signed_number(out, value);
}

static void add_address(struct strbuf *out, const struct insn_operand *memory,
			const struct syntax *syntax)
{
	size_t start = out->len;
	if (memory->base && !(memory->text && memory->base == ZYDIS_REGISTER_RIP))
		phrase_add_register(out, memory->base, syntax);
	if (memory->index) {
		strbuf_add(out, out->len > start ? " + " : "");
		phrase_add_register(out, memory->index, syntax);
		if (memory->scale > 1)
			strbuf_printf(out, "*%u", memory->scale);
	}
	bool is_alone = out->len == start;
	bool is_negative = !is_alone && !memory->text && memory->value < 0;
	if (!is_alone && !memory->text && !memory->value)
		return;
	strbuf_add(out, is_alone ? "" : is_negative ? " - " : " + ");
	if (memory->text)
		strbuf_add(out, memory->text);
	else
		add_number(out, is_negative ? -memory->value : memory->value);
}

void phrase_add_operand(struct strbuf *out, const struct insn_operand *operand,
			const struct syntax *syntax)
{
	bool is_lisp_constant = operand->text && operand->text[0] == '\'';
	if (operand->kind == INSN_REGISTER) {
		phrase_add_register(out, operand->reg, syntax);
	} else if (operand->kind == INSN_MEMORY && !is_lisp_constant) {
		if (operand->segment)
			strbuf_printf(out, "%s:", ZydisRegisterGetString(operand->segment));
		strbuf_add_char(out, '[');
		add_address(out, operand, syntax);
		strbuf_add_char(out, ']');
	} else if (operand->text) {
		strbuf_add(out, operand->text);
	} else if (operand->kind == INSN_TARGET) {
		x86_add_hex(out, (uint64_t)operand->value);
	} else {
		add_number(out, operand->value);
	}
}

bool clears_register(const struct x86_insn *insn)
{
	const struct insn_operand *last = &insn->operands[MAX(insn->operand_count, 2) - 1];
	switch (insn->mnemonic) {
	case M(XOR):
	case M(SUB):
	case M(PXOR):
	case M(XORPS):
	case M(XORPD):
	case M(VPXOR):
	case M(VPXORD):
	case M(VPXORQ):
	case M(VXORPS):
	case M(VXORPD):
		return last->reg && last->reg == last[-1].reg;
	default:
		return false;
	}
}

gpr_set registers_needed(const struct insn *insn)
{
	return clears_register(x86_of(insn)) || insn->mnemonic == M(NOP) ? 0 : insn->reads;
}

static const struct condition {
	const char *suffix; // of Zydis's mnemonic
	const char *words;
	const char *sign; // between the operands of a cmp
	bool is_unsigned;
} conditions[] = {
	{"z", "equal (zero)", "==", false},
	{"nz", "not equal (not zero)", "!=", false},
	{"l", "less", "<", false},
	{"nl", "greater or equal", ">=", false},
	{"le", "less or equal", "<=", false},
	{"nle", "greater", ">", false},
	{"b", "below (carry)", "<", true},
	{"nb", "above or equal (no carry)", ">=", true},
	{"be", "below or equal", "<=", true},
	{"nbe", "above", ">", true},
	{"s", "negative", NULL, false},
	{"ns", "not negative", NULL, false},
	{"o", "overflow", NULL, false},
	{"no", "no overflow", NULL, false},
	{"p", "unordered (parity even)", NULL, false},
	{"np", "ordered (parity odd)", NULL, false},
};

static const struct condition *condition_of(const struct x86_insn *insn)
{
	const char *name = ZydisMnemonicGetString(insn->mnemonic);
	name += strlen(name[0] == 'j' ? "j" : name[0] == 's' ? "set" : "cmov");
	const struct condition *condition = conditions;
	while (strcmp(condition->suffix, name) != 0)
		condition++;
	return condition;
}

// In terms of the operands of the comparison just before, where there is one.
static void add_condition(struct strbuf *out, struct idiom_site site)
{
	const struct condition *condition = condition_of(idiom_here(site));
	const struct x86_insn *before = idiom_insn(site, -1);
	const struct insn_operand *left = &before->operands[0], *right = &before->operands[1];
	bool is_test = before->mnemonic == M(TEST) && !condition->is_unsigned;
	if (site.step->is_join || !condition->sign || (!is_test && before->mnemonic != M(CMP))) {
		strbuf_add(out, condition->words);
		return;
	}
	bool masks = is_test && (!left->reg || left->reg != right->reg);
	strbuf_add(out, masks ? "(" : "");
	phrase_add_operand(out, left, site.syntax);
	if (masks) {
		strbuf_add(out, " & ");
		phrase_add_operand(out, right, site.syntax);
		strbuf_add_char(out, ')');
	}
	strbuf_printf(out, " %s ", condition->sign);
	if (is_test)
		strbuf_add_char(out, '0');
	else
		phrase_add_operand(out, right, site.syntax);
	strbuf_add(out, condition->is_unsigned ? " (unsigned)" : "");
}

static void fill_hole(struct strbuf *out, struct idiom_site site, char hole)
{
	const struct x86_insn *insn = idiom_here(site);
	const struct insn_operand *memory =
		&insn->operands[MAX(insn_find_operand(&insn->common, INSN_MEMORY), 0)];
	if (hole == 'c') {
		add_condition(out, site);
	} else if (hole == '&') {
		add_address(out, memory, site.syntax);
	} else if (hole == 's') {
		if (memory->kind == INSN_MEMORY && x86_size_keyword(memory->size))
			strbuf_printf(out, "%s ", x86_size_keyword(memory->size));
	} else if (hole == 'A' || hole == 'D') {
		enum x86_gpr gpr = hole == 'A' ? X86_RAX : X86_RDX;
		phrase_add_register(out, x86_gpr_register(gpr, insn->operand_size), site.syntax);
	} else {
		int index =
			scan_is_digit(hole) ? hole - '0' : insn->operand_count - 2 + (hole - 'a');
		phrase_add_operand(out, &insn->operands[index], site.syntax);
	}
}

void phrase_add(struct strbuf *out, struct idiom_site site)
{
	const struct x86_insn *insn = idiom_here(site);
	const char *pattern = phrase_template(insn);
	if (!pattern)
		return;
	for (; *pattern; pattern++) {
		if (*pattern == '$')
			fill_hole(out, site, *++pattern);
		else
			strbuf_add_char(out, *pattern);
	}
	if (insn->mask)
		strbuf_printf(out, ", where %s is set", ZydisRegisterGetString(insn->mask));
	if (insn->prefixes & X86_LOCK ||
	    (insn->mnemonic == M(XCHG) && insn->operands[0].kind == INSN_MEMORY))
		strbuf_add(out, ", atomically");
	if (x86_is_string(insn) && insn->prefixes & (X86_REP | X86_REPE | X86_REPNE)) {
		strbuf_add(out, insn->prefixes & X86_REP ? ", " : ", up to ");
		phrase_add_register(out, x86_gpr_register(X86_RCX, x86_word_size(insn->mode)),
				    site.syntax);
		strbuf_add(out, " times");
	}
}
