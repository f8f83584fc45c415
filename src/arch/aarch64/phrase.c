// Puts one AArch64 instruction into words.
#include <inttypes.h>

#include "arch/aarch64/form.h"

enum { FLAGS_REACH = 8 };

// In a text, $0 to $4 are the terms, $c is the condition in the last term or the mnemonic, and $l
// says in what format it works. The names of a row differ only in what their terms show.
// clang-format off
static const struct phrase {
	const char *names, *text;
} phrases[] = {
	{"mov umov fmov", "$0 = $1"},
	{"movi dup", "each element of $0 = $1"},
	{"mvni", "each element of $0 = ~$1"},
	{"adr", "$0 = the address of $1"},
	{"adrp", "$0 = the 4 KB page at $1"},
	{"sxtb", "$0 = the low byte of $1, sign-extended"},
	{"sxth", "$0 = the low 16 bits of $1, sign-extended"},
	{"sxtw smov", "$0 = $1, sign-extended"},
	{"uxtb", "$0 = the low byte of $1"},
	{"uxth", "$0 = the low 16 bits of $1"},

	{"add fadd", "$0 = $1 + $2$l"},
	{"sub fsub", "$0 = $1 - $2$l"},
	{"adds", "$0 = $1 + $2, and set the flags"},
	{"subs", "$0 = $1 - $2, and set the flags"},
	{"adc adcs", "$0 = $1 + $2 + carry"},
	{"sbc sbcs", "$0 = $1 - $2 - borrow"},
	{"neg negs fneg", "$0 = -$1$l"},
	{"abs fabs", "$0 = |$1|$l"},
	{"mul fmul", "$0 = $1 * $2$l"},
	{"mneg fnmul", "$0 = -($1 * $2)$l"},
	{"madd fmadd", "$0 = $3 + $1 * $2$l"},
	{"msub fmsub", "$0 = $3 - $1 * $2$l"},
	{"mla fmla", "$0 = $0 + $1 * $2$l"},
	{"mls fmls", "$0 = $0 - $1 * $2$l"},
	{"smull", "$0 = $1 * $2 (signed, at twice the width)"},
	{"umull", "$0 = $1 * $2 (unsigned, at twice the width)"},
	{"smaddl", "$0 = $3 + $1 * $2 (signed)"},
	{"umaddl", "$0 = $3 + $1 * $2 (unsigned)"},
	{"smulh", "$0 = the high 64 bits of $1 * $2 (signed)"},
	{"umulh", "$0 = the high 64 bits of $1 * $2 (unsigned)"},
	{"sdiv", "$0 = $1 / $2 (signed)"},
	{"udiv", "$0 = $1 / $2 (unsigned)"},
	{"fdiv", "$0 = $1 / $2$l"},
	{"fsqrt", "$0 = the square root of $1$l"},
	{"fmax fmaxnm smax umax", "$0 = the greater of $1 and $2$l"},
	{"fmin fminnm smin umin", "$0 = the lesser of $1 and $2$l"},
	{"addv", "$0 = the sum of the elements of $1"},

	{"and", "$0 = $1 & $2"},
	{"ands", "$0 = $1 & $2, and set the flags"},
	{"orr", "$0 = $1 | $2"},
	{"eor", "$0 = $1 ^ $2"},
	{"bic bics", "$0 = $1 & ~$2"},
	{"orn", "$0 = $1 | ~$2"},
	{"eon", "$0 = $1 ^ ~$2"},
	{"mvn not", "$0 = ~$1"},
	{"lsl shl", "$0 = $1 << $2$l"},
	{"lsr ushr", "$0 = $1 >> $2 (unsigned)$l"},
	{"asr sshr", "$0 = $1 >> $2 (signed)$l"},
	{"ror", "$0 = $1 rotated right by $2"},
	{"ubfx", "$0 = $3 bits of $1, from bit $2"},
	{"sbfx", "$0 = $3 bits of $1, from bit $2, sign-extended"},
	{"ubfiz", "$0 = the low $3 bits of $1, << $2"},
	{"sbfiz", "$0 = the low $3 bits of $1, sign-extended, << $2"},
	{"bfi", "$3 bits of $0, from bit $2, = the low bits of $1"},
	{"bfxil", "the low $3 bits of $0 = those of $1 from bit $2"},
	{"clz", "$0 = the number of leading zeros in $1"},
	{"cnt", "$0 = the number of bits set in $1$l"},
	{"rbit", "$0 = $1, with its bits reversed"},
	{"rev", "$0 = $1, with its bytes reversed"},

	{"cmp fcmp fcmpe", "compare $0 with $1"},
	{"cmn", "compare $0 with -$1"},
	{"tst", "test $0 & $1"},
	{"ccmp fccmp", "if $c, compare $0 with $1; otherwise the flags = $2"},
	{"ccmn", "if $c, compare $0 with -$1; otherwise the flags = $2"},
	{"cmeq fcmeq", "$0 = all ones where $1 == $2$l"},
	{"csel fcsel", "$0 = $1 if $c, else $2"},
	{"csinc", "$0 = $1 if $c, else $2 + 1"},
	{"csinv", "$0 = $1 if $c, else ~$2"},
	{"csneg", "$0 = $1 if $c, else -$2"},
	{"cset", "$0 = 1 if $c, else 0"},
	{"csetm", "$0 = -1 if $c, else 0"},
	{"cinc", "$0 = $1 + 1 if $c, else $1"},
	{"cinv", "$0 = ~$1 if $c, else $1"},
	{"cneg", "$0 = -$1 if $c, else $1"},

	{"scvtf", "$0 = the signed integer $1, as a floating-point number"},
	{"ucvtf", "$0 = the unsigned integer $1, as a floating-point number"},
	{"fcvtzs fjcvtzs", "$0 = $1, truncated to a signed integer"},
	{"fcvtzu", "$0 = $1, truncated to an unsigned integer"},
	{"fcvt", "$0 = $1, converted$l"},
	{"frintm", "$0 = $1, rounded down$l"},
	{"frintp", "$0 = $1, rounded up$l"},
	{"frintz", "$0 = $1, rounded toward zero$l"},
	{"frintn frinta", "$0 = $1, rounded to the nearest$l"},

	{"b", "go to $0"},
	{"br braa brab braaz brabz", "go to the address in $0"},
	{"bl", "call $0"},
	{"blr blraa blrab blraaz blrabz", "call the address in $0"},
	{"cbz", "if $0 == 0, go to $1"},
	{"cbnz", "if $0 != 0, go to $1"},
	{"tbz", "if bit $1 of $0 is clear, go to $2"},
	{"tbnz", "if bit $1 of $0 is set, go to $2"},
	{"ret", "return"},
	{"retaa retab", "check the signature of the return address, and return"},
	{"paciasp pacibsp paciaz pacibz", "sign the return address"},
	{"autiasp autibsp autiaz autibz", "check the signature of the return address, and remove it"},
	{"xpaclri", "remove the signature of the return address"},
	{"bti", "an indirect branch may land here"},
	{"nop", "do nothing"},
	{"brk hlt udf", "trap"},
	{"svc", "make the system call whose number is in x8"},
	{"dmb dsb", "memory barrier"},
	{"isb", "fetch the next instructions anew"},
	{"yield", "hint that this is a spin loop"},
	{"prfm prfum", "prefetch $1"},
	{"mrs", "$0 = the system register $1"},
	{"msr", "the system register $0 = $1"},
};

static const struct condition {
	const char *name, *alone, *sign, *kind, *of_floats;
} conditions[] = {
	{"eq", "equal", "==", "", "=="},
	{"ne", "not equal", "!=", "", "!="},
	{"hs", "higher or the same", ">=", " (unsigned)", NULL},
	{"lo", "lower", "<", " (unsigned)", "<"},
	{"hi", "higher", ">", " (unsigned)", NULL},
	{"ls", "lower or the same", "<=", " (unsigned)", "<="},
	{"ge", "greater or equal", ">=", " (signed)", ">="},
	{"lt", "less", "<", " (signed)", NULL},
	{"gt", "greater", ">", " (signed)", ">"},
	{"le", "less or equal", "<=", " (signed)", NULL},
	{"mi", "negative", NULL, NULL, "<"},
	{"pl", "not negative", NULL, NULL, NULL},
	{"vs", "there was an overflow or a NaN", NULL, NULL, NULL},
	{"vc", "there was no overflow or NaN", NULL, NULL, NULL},
};
// clang-format on

static void add_modified(struct strbuf *out, struct a64_register reg, const struct term *term)
{
	const char *modifier = term->modifier;
	bool extends = *modifier && modifier[1] == 'x', shifts = term->amount > 0;
	bool is_grouped = shifts || (extends && modifier[3] != 'x');
	strbuf_add(out, is_grouped ? "(" : "");
	if (extends && modifier[3] != 'x')
		strbuf_printf(out, "%s%s ", modifier[0] == 's' ? "signed" : "unsigned",
			      modifier[3] == 'b'   ? " byte of"
			      : modifier[3] == 'h' ? " 16 bits of"
						   : "");
	if (register_is_general(reg) && reg.number == A64_ZERO)
		strbuf_add_char(out, '0');
	else
		a64_print_register(out, reg);
	if (shifts)
		strbuf_printf(out, " %s %d%s",
			      extends || strcmp(modifier, "lsl") == 0 ? "<<"
			      : strcmp(modifier, "ror") == 0	      ? "rotated right by"
								      : ">>",
			      term->amount, strcmp(modifier, "asr") == 0 ? ", signed" : "");
	strbuf_add(out, is_grouped ? ")" : "");
}

static void add_offset(struct strbuf *out, const struct term *memory)
{
	struct term size = *memory;
	bool subtracts = !memory->text && memory->value < 0;
	size.value = subtracts ? (int64_t) - (uint64_t)size.value : size.value;
	if (memory->index.bank || memory->value || memory->text)
		strbuf_add(out, subtracts ? " - " : " + ");
	if (memory->index.bank)
		add_modified(out, memory->index, memory);
	else if (memory->value || memory->text)
		a64_print_value(out, &size);
}

static void add_term(struct strbuf *out, const struct term *term)
{
	if (term->kind == TERM_REGISTER) {
		add_modified(out, term->reg, term);
	} else if (term->kind == TERM_NUMBER) {
		struct term shifted = *term;
		shifted.value = (int64_t)((uint64_t)term->value << MAX(term->amount, 0));
		if (strcmp(term->modifier, "msl") == 0)
			shifted.value |= (int64_t)((UINT64_C(1) << MAX(term->amount, 0)) - 1);
		a64_print_value(out, &shifted);
	} else if (term->kind == TERM_MEMORY) {
		strbuf_add_char(out, '[');
		a64_print_register(out, term->reg);
		if (!term->is_post_indexed)
			add_offset(out, term);
		strbuf_add_char(out, ']');
	} else {
		a64_print_term(out, term);
	}
}

static bool sets_flags(const struct insn *insn)
{
	return text_is_among(a64_name(insn), "cmp cmn tst ccmp ccmn fcmp fcmpe fccmp fccmpe adds "
					     "subs ands bics adcs sbcs negs ngcs msr fjcvtzs");
}

// The plain comparison that set the flags, if what it compared is still in its registers.
static const struct insn *find_comparison(struct idiom_site site)
{
	gpr_set changed = 0;
	for (int back = 1; back <= FLAGS_REACH && !idiom_move(site, 1 - back).step->is_join;
	     back++) {
		const struct insn *insn = a64_near(site, -back);
		if (sets_flags(insn))
			return text_is_among(a64_name(insn), "cmp fcmp fcmpe") &&
					       insn->operand_count == 2 && !(insn->reads & changed)
				       ? insn
				       : NULL;
		if (!insn->mnemonic || !insn_falls_through(insn) ||
		    a64_is_vector(insn->operands[0].reg))
			break;
		changed |= insn->writes;
	}
	return NULL;
}

static void add_condition(struct strbuf *out, struct idiom_site site, const char *name)
{
	const struct condition *condition = conditions;
	while (condition < conditions + ARRAY_LEN(conditions) &&
	       strncasecmp(condition->name, name, 2) != 0)
		condition++;
	if (condition == conditions + ARRAY_LEN(conditions)) {
		strbuf_add(out, "true");
		return;
	}
	const struct insn *comparison = find_comparison(site);
	bool is_of_floats = comparison && !a64_is(comparison, "cmp");
	const char *sign = is_of_floats ? condition->of_floats : condition->sign;
	if (!comparison || !sign) {
		strbuf_add(out, condition->alone);
		return;
	}
	struct form form;
	a64_form_of(comparison, &form);
	add_term(out, &form.terms[0]);
	strbuf_printf(out, " %s ", sign);
	add_term(out, &form.terms[1]);
	strbuf_add(out, is_of_floats ? "" : condition->kind);
}

static void add_format(struct strbuf *out, const struct form *form)
{
	struct a64_register reg = form->terms->reg;
	bool is_float = form->name[0] == 'f', is_vector = reg.bank == 'v' && *reg.suffix;
	unsigned size = a64_size_of_letter(
		(is_vector ? reg.suffix + strlen(reg.suffix) - 1 : &reg.bank)[0]);
	const char *name = size == 8 ? "double" : size == 4 ? "float" : "half float";
	if (is_float)
		strbuf_printf(out, is_vector ? ", for each %s" : " (%s)", name);
	else if (is_vector)
		strbuf_printf(out, ", for each %u bits", 8 * size);
}

static bool has_terms_for(const char *text, const struct form *form)
{
	for (; (text = strchr(text, '$')); text++)
		if (scan_is_digit(text[1]) ? (unsigned)(text[1] - '0') >= form->count
		    : text[1] == 'c'	   ? !form->count || !form->terms[form->count - 1].text
					   : false)
			return false;
	return true;
}

// The terms may point into the decoder's text, which a condition's look at another form replaces.
static void add_text(struct strbuf *out, struct idiom_site site, const char *text)
{
	struct form form;
	a64_form_of(&site.step->insn, &form);
	if (!has_terms_for(text, &form))
		return;
	for (; *text; text++) {
		if (*text != '$') {
			strbuf_add_char(out, *text);
		} else if (*++text == 'l') {
			add_format(out, &form);
		} else if (*text == 'c') {
			add_condition(out, site, form.terms[form.count - 1].text);
			a64_form_of(&site.step->insn, &form);
		} else {
			add_term(out, &form.terms[*text - '0']);
		}
	}
}

static void add_registers(struct strbuf *out, const struct form *form, unsigned first)
{
	for (unsigned i = first; i + 1 < form->count; i++) {
		strbuf_add(out, i > first ? ", " : "");
		add_term(out, &form->terms[i]);
	}
}

static void add_memory(struct strbuf *out, const struct insn *insn, const struct term *term)
{
	unsigned size = insn->operands[insn_find_operand(insn, INSN_MEMORY)].size;
	uint64_t address;
	strbuf_add(out, size == 1 ? "the byte at " : size == 2 ? "the 16 bits at " : "");
	if (term->kind == TERM_PLACE) {
		strbuf_add_char(out, '[');
		a64_print_value(out, term);
		strbuf_add_char(out, ']');
	} else if (!term->text && insn_memory_address(insn, &address)) {
		strbuf_printf(out, "[0x%" PRIx64 "]", address);
	} else {
		add_term(out, term);
	}
}

static void add_atomic(struct strbuf *out, struct idiom_site site, const struct form *form)
{
	static const struct phrase operations[] = {
		{"add", "add $0 to "},
		{"clr", "clear the bits of $0 in "},
		{"set", "set the bits of $0 in "},
		{"eor", "flip the bits of $0 in "},
	};
	const char *name = form->name;
	const struct term *memory = &form->terms[form->count - 1];
	if (text_starts_with(name, "casp")) {
		add_text(out, site,
			 "atomically: if $4 == $0, $1, store $2, $3 there; $0, $1 = the old value");
		return;
	}
	if (name[0] == 'c' || name[1] == 'w') {
		add_text(out, site,
			 name[0] == 'c'
				 ? "atomically: if $2 == $0, store $1 there; $0 = the old value"
				 : "atomically: $1 = $2, and $2 = $0");
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(operations); i++) {
		if (!text_starts_with(name + 2, operations[i].names))
			continue;
		strbuf_add(out, "atomically ");
		add_text(out, site, operations[i].text);
		add_term(out, memory);
		if (name[0] == 'l')
			add_text(out, site, "; $1 = the old value");
	}
}

static void add_access(struct strbuf *out, struct idiom_site site, const struct form *form)
{
	const struct insn *insn = &site.step->insn;
	const struct term *memory = &form->terms[form->count - 1];
	const char *name = form->name;
	bool is_exclusive = strchr(name, 'x');
	if (name[0] == 'l') {
		add_registers(out, form, 0);
		strbuf_add(out, " = ");
		add_memory(out, insn, memory);
		strbuf_add(out, name[strlen(name) - 2] == 's' ? ", sign-extended" : "");
		strbuf_add(out, name[2] == 'a' ? " (acquire)" : "");
		strbuf_add(out, is_exclusive ? ", and watch that place" : "");
	} else {
		add_memory(out, insn, memory);
		strbuf_add(out, " = ");
		add_registers(out, form, is_exclusive);
		strbuf_add(out, name[2] == 'l' ? " (release)" : "");
		if (is_exclusive)
			add_text(out, site,
				 ", unless it was written meanwhile; $0 = 0 if that worked");
	}
	if (memory->is_pre_indexed || memory->is_post_indexed) {
		strbuf_add(out, "; ");
		a64_print_register(out, memory->reg);
		strbuf_add(out, " = ");
		a64_print_register(out, memory->reg);
		add_offset(out, memory);
	}
}

// What the instruction completes (fuse.c), and a float that was built as an integer.
static bool add_whole(struct strbuf *out, struct idiom_site site, const struct form *form)
{
	const struct insn *insn = &site.step->insn, *before = a64_near(site, -1);
	uint64_t whole = (uint64_t)insn->operands[1].value;
	bool is_address = a64_is(insn, "add") && insn_memory_address(insn, &whole);
	if (is_address || (a64_is(insn, "movk") && insn->operation == OPERATION_MOVE)) {
		add_text(out, site, "$0 = ");
		if (insn->operands[1].text)
			strbuf_add(out, insn->operands[1].text);
		else
			strbuf_printf(out, "0x%" PRIx64, whole);
		strbuf_add(out, ", now whole");
	} else if (a64_is(insn, "adr") && insn->operand_count == 1) {
		add_text(out, site, "$0 = the address of this instruction");
	} else if (a64_is(insn, "movk") && form->count == 2) {
		int first = MAX(form->terms[1].amount, 0);
		strbuf_printf(out, "bits %d to %d of ", first, first + 15);
		add_term(out, &form->terms[0]);
		strbuf_add(out, " = ");
		a64_print_value(out, &form->terms[1]);
	} else if (a64_is(insn, "fmov") && !site.step->is_join && !*form->terms->reg.suffix &&
		   before->operation == OPERATION_MOVE && insn->operands[0].size >= 4 &&
		   before->operands[1].kind == INSN_IMMEDIATE && !before->operands[1].text &&
		   before->writes & insn->reads) {
		add_text(out, site, "$0 = ");
		text_add_float(out, (uint64_t)before->operands[1].value,
			       insn->operands[0].size == 4);
	} else {
		return false;
	}
	return true;
}

void a64_add_phrase(struct strbuf *out, struct idiom_site site)
{
	const struct insn *insn = &site.step->insn;
	struct form form;
	if (!insn->mnemonic)
		return;
	a64_form_of(insn, &form);
	int memory = insn_find_operand(insn, INSN_MEMORY);
	if (text_starts_with(form.name, "b.")) {
		strbuf_add(out, "if ");
		add_condition(out, site, form.name + strlen("b."));
		add_text(out, site, ", go to $0");
	} else if (memory >= 0 && insn->operands[memory].size) {
		(a64_form_is_atomic(&form) ? add_atomic : add_access)(out, site, &form);
	} else if (!add_whole(out, site, &form)) {
		for (size_t i = 0; i < ARRAY_LEN(phrases); i++)
			if (text_is_among(form.name, phrases[i].names))
				add_text(out, site, phrases[i].text);
	}
}
