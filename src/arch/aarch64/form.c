#include "arch/aarch64/form.h"

#include <stdio.h>
#include <stdlib.h>

#define CONDITIONS "eq ne hs lo mi pl vs vc hi ls ge lt gt le al nv cs cc"
#define MODIFIERS "lsl lsr asr ror msl uxtb uxth uxtw uxtx sxtb sxth sxtw sxtx mul"

static const char *usual_condition(const char *name)
{
	return strcmp(name, "cs") == 0 ? "hs" : strcmp(name, "cc") == 0 ? "lo" : name;
}

void a64_normalise_name(char name[A64_NAME_SIZE])
{
	const char *rest = name + (name[0] == 'b' ? 1 + (name[1] == '.') : 0);
	if (rest > name && strlen(rest) == 2 && text_is_among(rest, CONDITIONS)) {
		const char *condition = usual_condition(rest);
		memcpy(name, (char[]){'b', '.', condition[0], condition[1], '\0'}, sizeof("b.eq"));
	} else if (text_is_among(name, "brk_unix brk_windows")) {
		name[strlen("brk")] = '\0';
	}
}

static bool name_register(const char *name, struct a64_register *ret)
{
	static const struct {
		char name[4];
		struct a64_register reg;
	} aliases[] = {
		{"sp", {'x', A64_SP, ""}},    {"wsp", {'w', A64_SP, ""}},
		{"xzr", {'x', A64_ZERO, ""}}, {"wzr", {'w', A64_ZERO, ""}},
		{"zr", {'x', A64_ZERO, ""}},  {"fp", {'x', A64_FP, ""}},
		{"lr", {'x', A64_LR, ""}},    {"ip0", {'x', A64_IP0, ""}},
		{"ip1", {'x', A64_IP1, ""}},
	};
	if (scan_is_digit(name[1]) && strchr("xwbhsdqvzp", name[0])) {
		char *end;
		unsigned long number = strtoul(name + 1, &end, 10);
		*ret = (struct a64_register){name[0], (uint8_t)number, ""};
		return !*end && number < (register_is_general(*ret) ? A64_SP : 32);
	}
	// .NET's JIT puts the width before these names.
	bool has_width = (name[0] == 'x' || name[0] == 'w') && name[1] == 'i';
	for (size_t i = 0; i < ARRAY_LEN(aliases); i++) {
		if (strcmp(name + has_width, aliases[i].name) == 0) {
			*ret = aliases[i].reg;
			ret->bank = (has_width ? name : &ret->bank)[0];
			return true;
		}
	}
	return false;
}

// Appends "[1]", if that is next.
static void take_lane(struct scanner *s, char *out, size_t size)
{
	size_t digits = s->at[0] == '[' ? strspn(s->at + 1, "0123456789") : 0, used = strlen(out);
	if (digits && s->at[digits + 1] == ']' && used + digits + 2 < size) {
		memcpy(out + used, s->at, digits + 2);
		s->at += digits + 2;
	}
}

// False, with no problem, if none is next.
static bool take_register(struct scanner *s, struct a64_register *ret)
{
	char word[SCAN_WORD_MAX] = "";
	const char *end = scan_peek_word(s, "", word);
	char *dot = strchr(word, '.');
	struct a64_register reg;
	if (dot)
		*dot = '\0';
	if (!name_register(word, &reg))
		return false;
	if (dot) {
		const char *letter = dot + 1 + strspn(dot + 1, "12468");
		if (!strchr("vzp", reg.bank) || letter - dot > 3 || !a64_size_of_letter(*letter) ||
		    letter[1])
			return false;
		*dot = '.';
		memcpy(reg.suffix, dot, strlen(dot));
	} else if (reg.bank == 'p' && end[0] == '/' && scan_is_letter(end[1])) {
		reg.suffix[0] = *end++;
		reg.suffix[1] = (char)(*end++ | 0x20);
	}
	s->at = end;
	take_lane(s, reg.suffix, sizeof(reg.suffix));
	*ret = reg;
	return true;
}

static void take_text(struct scanner *s, const char *end, struct term *term)
{
	term->text = s->at;
	term->text_len = (int)(end - s->at);
	s->at = end;
}

static bool is_at_number(struct scanner *s)
{
	return scan_is_digit(scan_peek(s)) || (*s->at && strchr("#-:", *s->at));
}

static bool take_number(struct scanner *s, struct term *term)
{
	scan_take(s, '#');
	struct scanner name = {.at = s->at};
	if (scan_placeholder(&name)) {
		take_text(s, name.at, term);
		return true;
	}
	if (scan_peek(s) == ':') { // :lo12:name
		name.at = s->at + 1 + strcspn(s->at + 1, ":,]");
		if (!scan_take(&name, ':'))
			return scan_fail_expected(s, "a number");
		take_text(s,
			  scan_placeholder(&name) ? name.at : name.at + strcspn(name.at, " \t,]"),
			  term);
		return true;
	}
	const char *digits = s->at + (*s->at == '-');
	const char *after = digits + strspn(digits, "0123456789");
	if (after > digits && *after == '.') {
		take_text(s, after + strspn(after, ".0123456789eE+-"), term);
		return true;
	}
	bool is_negative = scan_take(s, '-');
	uint64_t value;
	if (!scan_number(s, true, &value))
		return false;
	term->value = (int64_t)(is_negative ? -value : value);
	return true;
}

// .NET's JIT writes no comma before the shift of a movk.
static bool take_modifier(struct scanner *s, struct term *term)
{
	const char *start = s->at;
	char word[SCAN_WORD_MAX];
	scan_take(s, ',');
	const char *end = scan_peek_word(s, "", word);
	if (!*word || !text_is_among(word, MODIFIERS)) {
		s->at = start;
		return true;
	}
	memcpy(term->modifier, word, strlen(word));
	s->at = end;
	if (strcmp(word, "mul") == 0 && scan_take_word(s, "vl"))
		memcpy(term->modifier, "mul vl", sizeof("mul vl"));
	if (!is_at_number(s))
		return true;
	struct term amount = {0};
	if (!take_number(s, &amount) || amount.text || (uint64_t)amount.value > 63)
		return scan_fail(s, start, "a shift must be from 0 to 63");
	term->amount = (int)amount.value;
	return true;
}

static bool take_offset(struct scanner *s, struct term *term)
{
	return take_register(s, &term->index) || take_number(s, term);
}

static bool take_memory(struct scanner *s, struct term *term)
{
	term->kind = TERM_MEMORY;
	if (!take_register(s, &term->reg) || (term->reg.bank != 'x' && term->reg.bank != 'z') ||
	    term->reg.number == A64_ZERO)
		return scan_fail_expected(s, "a base register");
	bool has_offset = scan_take(s, ',');
	if ((has_offset && (!take_offset(s, term) || !take_modifier(s, term))) ||
	    !scan_expect(s, ']'))
		return false;
	term->is_pre_indexed = scan_take(s, '!');
	term->is_post_indexed = !has_offset && !term->is_pre_indexed && scan_take(s, ',');
	return !term->is_post_indexed || take_offset(s, term);
}

// {v0.4s, v1.4s} or {v0.4s-v3.4s}
static bool take_list(struct scanner *s, struct term *term)
{
	term->kind = TERM_LIST;
	if (!take_register(s, &term->reg))
		return scan_fail_expected(s, "a vector register");
	struct a64_register last = term->reg;
	while (scan_take(s, ',') || scan_take(s, '-'))
		if (!take_register(s, &last))
			return scan_fail_expected(s, "a vector register");
	term->count = (uint8_t)((last.number - term->reg.number + 32) % 32 + 1);
	if (!scan_expect(s, '}'))
		return false;
	take_lane(s, term->lane, sizeof(term->lane));
	return true;
}

// A name may hold anything, as Foo:Bar(int,int):int does, so it runs up to a comment.
static const char *end_of_name(const char *at)
{
	struct scanner placeholder = {.at = at};
	if (scan_placeholder(&placeholder))
		return placeholder.at;
	const char *end = *at == '"' ? strchr(at + 1, '"') : NULL;
	if (end)
		return end + 1;
	for (end = at; *at && *at != ';' && !(at[0] == '/' && scan_is_comment(at)); at++)
		if (*at != ' ' && *at != '\t')
			end = at + 1;
	return end;
}

static void take_note(struct scanner *s, struct form *form)
{
	const char *end = scan_peek(s) == '<' ? end_of_name(s->at) : s->at;
	if (end > s->at + 1 && end[-1] == '>') {
		form->note = s->at + 1;
		form->note_len = (int)(end - s->at - 2);
		s->at = end;
	}
}

static bool take_place(struct scanner *s, bool has_hex_places, struct form *form, struct term *term)
{
	term->kind = TERM_PLACE;
	if (scan_take(s, '[')) { // .NET's JIT: [@RWD00], [G_M000_IG02], [HIGH RELOC #0x7f10]
		scan_take(s, '@');
		take_text(s, s->at + strcspn(s->at, "]"), term);
		return scan_expect(s, ']');
	}
	struct scanner number = *s;
	uint64_t address;
	if (has_hex_places && scan_address(&number, &address) &&
	    (scan_is_digit(*s->at) || scan_peek(&number) == '<')) {
		s->at = number.at;
		term->value = (int64_t)address;
	} else if (is_at_number(s) && *s->at != ':' && !scan_numbered_label_length(s->at)) {
		if (!take_number(s, term))
			return false;
	} else {
		take_text(s, end_of_name(s->at), term);
	}
	take_note(s, form);
	return !term->text || term->text_len || scan_fail_expected(s, "an address or a name");
}

static bool is_place_next(struct scanner *s, const struct form *form)
{
	const char *name = form->name;
	if (form->count != 1)
		return form->count ? form->count == 2 && text_is_among(name, "tbz tbnz")
				   : text_is_among(name, "b bl") || text_starts_with(name, "b.");
	if (text_is_among(name, "cbz cbnz adr adrp"))
		return true;
	return text_is_among(name, "ldr ldrsw prfm") && (scan_peek(s) != '[' || s->at[1] == '@');
}

static bool take_term(struct scanner *s, bool has_hex_places, struct form *form, struct term *term)
{
	*term = (struct term){.amount = NO_AMOUNT};
	if (is_place_next(s, form))
		return take_place(s, has_hex_places, form, term);
	if (scan_take(s, '{'))
		return take_list(s, term);
	if (scan_peek(s) == '[' && text_starts_with(s->at, "[LOW RELOC") && strchr(s->at, ']')) {
		term->kind = TERM_NUMBER;
		take_text(s, strchr(s->at, ']') + 1, term);
		return true;
	}
	if (scan_take(s, '['))
		return take_memory(s, term);
	if (take_register(s, &term->reg))
		return take_modifier(s, term);
	term->kind = TERM_NUMBER;
	if (is_at_number(s))
		return take_number(s, term) && take_modifier(s, term);
	char word[SCAN_WORD_MAX];
	term->kind = TERM_WORD;
	take_text(s, scan_peek_word(s, "", word), term);
	if (term->text_len == 2 && usual_condition(word) != word)
		term->text = usual_condition(word);
	return (*word || scan_fail_expected(s, "an operand")) && take_modifier(s, term);
}

static void rename_form(struct form *form, const char *name)
{
	memcpy(form->name, name, strlen(name) + 1);
}

// Those that Arm's manual prefers. There are three ways to load a number, and each is written mov.
static void prefer_aliases(struct form *form)
{
	struct term *terms = form->terms;
	if (strcmp(form->name, "ret") == 0 && form->count == 1 && terms[0].reg.number == A64_LR)
		form->count = 0;
	if (strcmp(form->name, "ins") == 0)
		rename_form(form, "mov");
	struct term *last = &terms[form->count ? form->count - 1 : 0];
	if (form->count == 3 && !last->value &&
	    text_is_among(form->name, "sshll ushll sshll2 ushll2")) {
		memcpy(form->name + 1, form->name[5] ? "xtl2" : "xtl\0", sizeof("xtl2"));
		form->count = 2;
		return;
	}
	if (form->count < 2 || !register_is_general(terms[0].reg) || last->kind != TERM_NUMBER ||
	    last->text)
		return;
	uint64_t value = (uint64_t)last->value << MAX(last->amount, 0);
	if (strcmp(form->name, "movn") == 0)
		value = ~value;
	else if (strcmp(form->name, "orr") == 0 ? !term_is_zero(&terms[1])
						: !text_is_among(form->name, "mov movz"))
		return;
	rename_form(form, "mov");
	form->count = 2;
	terms[1] = (struct term){
		.kind = TERM_NUMBER,
		.value = insn_sign_extend((int64_t)value, a64_size_of_letter(terms[0].reg.bank)),
		.amount = NO_AMOUNT};
}

bool a64_form_read(struct scanner *s, bool has_hex_places, struct form *ret)
{
	char word[SCAN_WORD_MAX];
	const char *end = scan_peek_word(s, "", word);
	if (!*word || strlen(word) >= A64_NAME_SIZE)
		return scan_fail_expected(s, "an instruction");
	memset(ret->name, 0, sizeof(ret->name));
	rename_form(ret, word);
	a64_normalise_name(ret->name);
	ret->count = 0;
	ret->note = NULL;
	ret->terms[0] = (struct term){0};
	s->at = end;
	bool is_number = scan_peek(s) == '#' && (scan_is_digit(s->at[1]) || s->at[1] == '-');
	if (!is_number && (!*s->at || scan_is_comment(s->at)))
		return true;
	do {
		if (ret->count == TERMS_MAX)
			return scan_fail(s, s->at, "too many operands");
		if (!take_term(s, has_hex_places, ret, &ret->terms[ret->count]))
			return false;
		ret->count++;
	} while (scan_take(s, ','));
	prefer_aliases(ret);
	return true;
}

bool a64_form_check(struct scanner *s, const struct form *form)
{
	// .NET's JIT writes the flags of a conditional comparison as letters.
	if (text_is_among(form->name,
			  "mrs msr sys sysl dmb dsb isb dc ic at tlbi prfm prfum bti psb "
			  "ccmp ccmn fccmp fccmpe"))
		return true;
	for (const struct term *term = form->terms; term < form->terms + form->count; term++) {
		if (term->kind != TERM_WORD)
			continue;
		char word[SCAN_WORD_MAX];
		scan_peek_word(&(struct scanner){.at = term->text}, "", word);
		if (term == form->terms || !text_is_among(word, CONDITIONS))
			return scan_fail(s, s->at, "'%.24s' is no register of AArch64", word);
	}
	bool has_operands = form->count > 1 || (form->count && form->terms->kind == TERM_PLACE);
	if (has_operands && form->terms->kind != TERM_NUMBER && form->terms->kind != TERM_MEMORY)
		return true;
	bool takes_one = text_is_among(
		form->name, "br blr ret brk dcps1 dcps2 dcps3 hlt svc hvc smc udf hint clrex "
			    "braaz brabz blraaz blrabz xpaci xpacd paciza "
			    "pacizb pacdza pacdzb autiza autizb autdza autdzb");
	bool takes_none =
		text_is_among(form->name, "ret retaa retab eret drps nop yield wfe wfi "
					  "sev sevl clrex sb csdb ssbb pssbb esb xpaclri") ||
		text_starts_with(form->name, "pac") || text_starts_with(form->name, "aut");
	return (form->count ? form->count == 1 && takes_one : takes_none) ||
	       scan_fail(s, s->at, "%s does not take these operands", form->name);
}
