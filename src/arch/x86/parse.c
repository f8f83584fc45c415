// The frame of an Intel or AT&T statement, and the pieces that all three parsers use.
#include <inttypes.h>

#include "arch/x86/isa.h"
#include "arch/x86/parsers.h"
#include "arch/x86/shorthand.h"

bool x86_parser_take_mnemonic(struct x86_parser *p, const char *end)
{
	p->mnemonic_at = p->s->at;
	if (!scan_is_letter(p->mnemonic[0]))
		return scan_fail_expected(p->s, "an instruction");
	if (!x86_lookup_mnemonic(p->mnemonic, p->draft.mode, &p->spelling))
		return scan_fail(p->s, p->s->at, "unknown instruction '%s'", p->mnemonic);
	p->s->at = end;
	p->draft.mnemonic = p->spelling.mnemonic;
	p->draft.is_far = p->spelling.is_far;
	return true;
}

struct insn_operand *x86_parser_add_operand(struct x86_parser *p, enum insn_operand_kind kind)
{
	if (p->draft.operand_count + p->spelling.has_predicate >= INSN_OPERANDS_MAX) {
		scan_fail(p->s, p->s->at, "too many operands");
		return NULL;
	}
	struct insn_operand *operand = &p->draft.operands[p->draft.operand_count++];
	operand->kind = kind;
	return operand;
}

bool x86_parser_is_branch(const struct x86_parser *p)
{
	ZydisMnemonic mnemonic = p->draft.mnemonic;
	return !p->draft.is_far && !p->draft.operand_count &&
	       ((mnemonic >= M(JB) && mnemonic <= M(JZ)) || mnemonic == M(CALL) ||
		(mnemonic >= M(LOOP) && mnemonic <= M(LOOPNE)) || mnemonic == M(XBEGIN));
}

ZydisRegister x86_parser_take_register(struct x86_parser *p)
{
	char word[SCAN_WORD_MAX];
	const char *end = scan_peek_word(p->s, "", word);
	ZydisRegister reg = x86_lookup_register(word);
	if (!reg)
		return reg;
	if (strcmp(word, "st") == 0 && end[0] == '(' && end[1] >= '0' && end[1] <= '7' &&
	    end[2] == ')') {
		reg += (unsigned)(end[1] - '0');
		end += 3;
	}
	p->s->at = end;
	return reg;
}

// APX's r16 to r31 would otherwise pass for names.
static bool refuses_apx_register(struct scanner *s)
{
	char word[SCAN_WORD_MAX], *end;
	scan_peek_word(s, "", word);
	if (word[0] != 'r' || !scan_is_digit(word[1]))
		return false;
	unsigned long number = strtoul(word + 1, &end, 10);
	if (number < 16 || number > 31 || !strchr("bwd", *end) || (*end && end[1]))
		return false;
	return !scan_fail(s, s->at, "%s is a register of APX, whose instructions are not known",
			  word);
}

// MSVC quotes the names that it makes up, also as parts of others: `string', const
// Shape::`vftable', `Next'::`2'::count. The result is the end of such a name, or NULL.
static const char *skip_msvc_name(const char *at)
{
	const char *open = at + strcspn(at, "`,;[]+");
	if (*open != '`' || (open > at && open[-1] != ':'))
		return NULL;
	const char *end = memrchr(open, '\'', strcspn(open, ";"));
	if (!end)
		return NULL;
	for (end++; *end == ':' || scan_is_name_char(*end);)
		end++;
	return end;
}

const char *x86_parser_take_name(struct x86_parser *p)
{
	struct scanner *s = p->s;
	char word[SCAN_WORD_MAX];
	const char *end = scan_peek_word(s, "", word);
	const char *start = s->at;
	if (refuses_apx_register(s))
		return NULL;
	if (scan_placeholder(s))
		return scan_copy_from(s, start);
	if (*start != '"' && *start != '\'' && skip_msvc_name(start)) {
		s->at = skip_msvc_name(start);
		return scan_copy_from(s, start);
	}
	if (*start == '\'')
		return scan_lisp_object(s, "],") ? scan_copy_from(s, start) : NULL;
	if (*start == '"') {
		end = strchr(start + 1, '"');
		if (end && end > start + 1) {
			s->at = end + 1;
			return arena_memdup(s->arena, start + 1, (size_t)(end - start - 1));
		}
	} else if (end > start && *start != '$') {
		s->at = end;
		return scan_copy_from(s, start);
	}
	scan_fail_expected(s, "a register, a number or a name");
	return NULL;
}

// After an address, objdump and gdb put <name+4>, and SOS puts (name).
static void take_target_note(struct x86_parser *p)
{
	struct scanner *s = p->s;
	char open = scan_peek(s);
	const char *close = strrchr(s->at, open == '<' ? '>' : ')');
	if ((open != '<' && open != '(') || !close)
		return;
	const char *start = s->at + 1;
	s->at = close;
	p->statement->note = scan_copy_from(s, start);
	s->at++;
}

bool x86_parser_take_named_address(struct x86_parser *p, uint64_t *ret)
{
	const char *start = p->s->at;
	const char *open = strstr(start, " (");
	struct scanner inner = {.at = open ? open + 2 : ""};
	size_t len = scan_hex_length(inner.at);
	bool has_suffix = (inner.at[len] | 0x20) == 'h'; // as in Visual Studio
	if (len < (has_suffix ? 5 : 8) ||
	    !(has_suffix ? scan_number(&inner, false, ret) : scan_address(&inner, ret)) ||
	    !scan_take(&inner, ')'))
		return false;
	p->s->at = open;
	p->statement->note = scan_copy_from(p->s, start);
	p->s->at = inner.at;
	take_target_note(p);
	return true;
}

// A JIT's names hold brackets, commas and spaces: System.Span`1[char]:Slice(int, int).
// C++'s have spaces outside them too: operator new(unsigned long), size() const.
const char *x86_parser_take_long_name(struct x86_parser *p)
{
	struct scanner *s = p->s;
	const char *start = s->at;
	for (int depth = 0; *s->at && *s->at != ';'; s->at++) {
		if (depth <= 0 && strchr(" \t,#", *s->at))
			break;
		depth += (strchr("([<", *s->at) != NULL) - (strchr(")]>", *s->at) != NULL);
	}
	const char *end = s->at + strcspn(s->at, ";#");
	size_t len = (size_t)(end - start);
	if (*s->at == ' ' && scan_is_letter(*scan_after_blanks(s->at)) &&
	    !memchr(start, '!', len) &&
	    (memchr(start, '(', len) || memmem(start, len, " for ", strlen(" for "))))
		s->at = end;
	return scan_copy_from(s, start);
}

// .NET's JIT counts instructions where a prologue has no labels: jne SHORT -5 instr.
static bool take_steps(struct x86_parser *p)
{
	bool is_back = *p->s->at++ == '-';
	uint64_t count;
	if (!scan_number(p->s, false, &count) || count > INT8_MAX || !count ||
	    !scan_take_word(p->s, "instr"))
		return scan_fail_expected(p->s, "a count of instructions");
	p->statement->steps = is_back ? 1 - (int32_t)count : 1 + (int32_t)count;
	return true;
}

bool x86_parser_take_target(struct x86_parser *p)
{
	struct scanner *s = p->s;
	struct insn_operand *target = x86_parser_add_operand(p, INSN_TARGET);
	uint64_t *address = &p->statement->target;
	char first = scan_peek(s);
	const char *start = s->at;
	if ((first == '-' || first == '+') && strcasestr(start, " instr"))
		return take_steps(p);
	if (refuses_apx_register(s))
		return false;
	if (scan_address(s, address) &&
	    (scan_peek(s) == '<' || start[scan_hex_length(start)] == '`' ||
	     (p->statement->has_hex_targets &&
	      (scan_is_digit(first) || scan_hex_length(start) >= 8)))) {
		take_target_note(p);
		return true;
	}
	s->at = start;
	if (scan_is_digit(first) && scan_is_at_number(s)) {
		if (!scan_number(s, false, address))
			return false;
		take_target_note(p);
		return true;
	}
	if (first != '<' && x86_parser_take_named_address(p, address))
		return true;
	if (first == '"' || (first != '<' && skip_msvc_name(start)))
		target->text = x86_parser_take_name(p);
	else if (scan_placeholder(s))
		target->text = scan_copy_from(s, start);
	else if (scan_is_name_char(first) || first == '<' || first == '?')
		target->text = x86_parser_take_long_name(p);
	if (first == '$' && strchr("+-", target->text[1])) // "here", which GNU as spells with a dot
		target->text = arena_printf(s->arena, ".%s", target->text + 1);
	return target->text || scan_fail_expected(s, "a label or an address");
}

static bool take_decoration(struct x86_parser *p)
{
	struct scanner *s = p->s;
	char word[SCAN_WORD_MAX];
	scan_take(s, '%');
	const char *end = scan_peek_word(s, "-", word);
	ZydisRegister reg = x86_lookup_register(word);
	unsigned long count = strncmp(word, "1to", 3) == 0 ? strtoul(word + 3, NULL, 10) : 0;
	if (reg >= ZYDIS_REGISTER_K0 && reg <= ZYDIS_REGISTER_K7)
		p->draft.mask = reg == ZYDIS_REGISTER_K0 ? ZYDIS_REGISTER_NONE : reg;
	else if (strcmp(word, "z") == 0)
		p->draft.zeroing = true;
	else if (count >= 2 && count <= 32 && !(count & (count - 1)))
		p->draft.broadcast = (uint8_t)count;
	else if (x86_lookup_rounding(word))
		p->draft.rounding = x86_lookup_rounding(word);
	else
		return scan_fail_expected(s, "a mask, z, a broadcast or a rounding mode");
	s->at = end;
	return scan_expect(s, '}');
}

bool x86_parser_take_decorations(struct x86_parser *p)
{
	while (scan_take(p->s, '{'))
		if (!take_decoration(p))
			return false;
	return true;
}

bool x86_parser_set_scale(struct x86_parser *p, struct insn_operand *memory, const char *at,
			  uint64_t scale)
{
	memory->scale = (uint8_t)scale;
	return scale == 1 || scale == 2 || scale == 4 || scale == 8 ||
	       scan_fail(p->s, at, "the scale must be 1, 2, 4 or 8");
}

void x86_parser_fold_addend(struct x86_parser *p, struct insn_operand *operand)
{
	if (!operand->text || !operand->value)
		return;
	operand->text = arena_printf(p->s->arena, "%s%+" PRId64, operand->text, operand->value);
	operand->value = 0;
}

static bool parse_data(struct x86_parser *p)
{
	struct scanner *s = p->s;
	p->statement->kind = STATEMENT_DATA;
	do {
		struct insn_operand item = {.kind = INSN_IMMEDIATE};
		bool is_negative = scan_take(s, '-');
		uint64_t value = 0;
		if (!is_negative && !scan_is_at_number(s)) {
			const char *start = s->at;
			if (!x86_parser_take_name(p) ||
			    (scan_take(s, '-') && !x86_parser_take_name(p)))
				return false;
			item.text = scan_copy_from(s, start);
		} else if (!scan_number(s, p->mnemonic[0] == '.', &value)) {
			return false;
		}
		item.value = (int64_t)(is_negative ? -value : value);
		vec_push(&p->statement->items, item);
	} while (scan_take(s, ','));
	return true;
}

// Takes the prefixes, and leaves the word after them in p->mnemonic. The result is its end.
static const char *take_prefixes(struct x86_parser *p)
{
	for (;;) {
		const char *end =
			scan_peek_word(p->s, scan_peek(p->s) == '{' ? "{}" : "", p->mnemonic);
		if (!x86_lookup_prefix(p->mnemonic, &p->draft))
			return end;
		p->s->at = end;
		// GNU as separates statements with a semicolon: "lock; incl (%rax)".
		struct scanner ahead = *p->s;
		char word[SCAN_WORD_MAX];
		if (scan_take(&ahead, ';') && scan_peek_word(&ahead, "", word) &&
		    x86_lookup_mnemonic(word, p->draft.mode, &p->spelling))
			*p->s = ahead;
	}
}

// WinDbg ends the current line with what it will do: [br=1], or ds:002b:0018ff44=00000001.
static void skip_debugger_state(struct scanner *s)
{
	bool is_memory = scan_peek(s) && strncasecmp(s->at + 1, "s:", 2) == 0 && strchr(s->at, '=');
	if (is_memory || strncasecmp(s->at, "[br=", strlen("[br=")) == 0 ||
	    strcasecmp(s->at, "Branch") == 0)
		s->at += strlen(s->at);
}

// Those of GNU as start with a dot; the others are NASM's.
static bool is_directive(const char *word)
{
	static const char *const words[] = {"align",  "bits",	"default",
					    "extern", "global", "section"};
	for (size_t i = 0; i < ARRAY_LEN(words); i++)
		if (strcmp(word, words[i]) == 0)
			return true;
	return word[0] == '.' && scan_is_letter(word[1]);
}

// .NET 8 leaves out a comma: vpblendvb xmm0 xmm0, xmm3, xmm2.
static bool take_comma(struct x86_parser *p)
{
	return scan_take(p->s, ',') ||
	       (p->statement->dialect == DIALECT_RYUJIT && p->draft.operand_count == 1 &&
		strchr("xy", *p->s->at) && *p->s->at && text_starts_with(p->s->at + 1, "mm"));
}

static bool parse_linear(struct x86_parser *p, bool is_att)
{
	struct scanner *s = p->s;
	struct statement *statement = p->statement;
	const char *start = scan_after_blanks(s->at);
	const char *end = take_prefixes(p);
	if (s->at > start && x86_at_end(s->at)) {
		statement->kind = STATEMENT_PREFIXES;
		statement->prefixes = p->draft.prefixes;
		return true;
	}
	statement->item_size = x86_lookup_data(p->mnemonic);
	if (statement->item_size) {
		s->at = end;
		return parse_data(p);
	}
	if (is_directive(p->mnemonic)) {
		statement->kind = STATEMENT_DIRECTIVE;
		s->at += strlen(s->at);
		return true;
	}
	if (!x86_parser_take_mnemonic(p, end))
		return false;
	if (strncasecmp(s->at, ",pt", 3) == 0 || strncasecmp(s->at, ",pn", 3) == 0)
		s->at += 3; // a branch hint
	scan_peek(s);
	for (bool more = !x86_at_end(s->at); more; more = take_comma(p))
		if (!(is_att ? x86_parse_att_operand(p) : x86_parse_intel_operand(p)))
			return false;
	// SOS and V8 say what an operand stands for: (MT: Shelf).
	if (!is_att && scan_peek(s) == '(' && s->at[-1] == ' ')
		take_target_note(p);
	skip_debugger_state(s);
	if (!x86_at_end(s->at))
		return scan_fail_expected(s, "a comma or the end of the instruction");
	return x86_parser_finish(p, is_att);
}

static bool check_items(struct x86_parser *p, const char *at)
{
	unsigned size = p->statement->item_size;
	vec_each (item, &p->statement->items)
		if (!x86_fits(item->value, size))
			return scan_fail(p->s, at, "a value does not fit in %u bits", 8 * size);
	return true;
}

static void examine_address(struct x86_parser *p)
{
	struct statement *statement = p->statement;
	int found = insn_find_operand(&statement->insn, INSN_MEMORY);
	if (found < 0)
		return;
	const struct insn_operand *memory = &statement->insn.operands[found];
	statement->has_short_address =
		memory->base && x86_register_size(memory->base) < statement->mode->word_size;
	if (p->s->has_hex_numbers && memory->base == ZYDIS_REGISTER_RBP &&
	    memory->value >> 12 == 0xf)
		statement->warning =
			"old versions of BenchmarkDotNet print [rbp-4] as [rbp+0FFFC]; "
			"such offsets were read as they stand";
}

bool x86_parse(struct scanner *s, const struct syntax *syntax, struct statement *statement)
{
	struct x86_parser p = {.s = s, .statement = statement};
	const char *start = scan_after_blanks(s->at);
	p.draft.mode = statement->mode == &x86_modes[X86_MODE_64] ? X86_MODE_64 : X86_MODE_32;
	p.draft.prefixes = statement->prefixes;
	statement->prefixes = 0;
	statement->kind = STATEMENT_INSTRUCTION;
	statement->refers_to_entry = statement->has_short_address = false;
	statement->note = statement->doubt = statement->warning = NULL;
	statement->steps = 0;
	statement->before.len = statement->items.len = 0;
	bool parsed = x86_syntax_is_ccl(x86_syntax_of(syntax))
			      ? x86_parse_ccl(&p)
			      : parse_linear(&p, x86_syntax_of(syntax) == X86_SYNTAX_ATT);
	if (parsed && statement->kind == STATEMENT_INSTRUCTION)
		examine_address(&p);
	return parsed && check_items(&p, start);
}
