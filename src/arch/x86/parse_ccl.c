// Clozure CL's forms, as its disassembler prints them and as people write them in LAP.
#include "arch/x86/ccl.h"
#include "arch/x86/encode.h"
#include "arch/x86/parsers.h"

#define WORD_CHARACTERS "-:^%"

// Takes "(" and the word after it.
static bool take_head(struct x86_parser *p, char head[SCAN_WORD_MAX])
{
	if (!scan_expect(p->s, '('))
		return false;
	p->s->at = scan_peek_word(p->s, WORD_CHARACTERS, head);
	return true;
}

// The head of the list that is next, or "".
static void peek_head(const struct x86_parser *p, char head[SCAN_WORD_MAX])
{
	struct scanner ahead = {.at = p->s->at};
	head[0] = '\0';
	if (scan_take(&ahead, '('))
		scan_peek_word(&ahead, WORD_CHARACTERS, head);
}

// Keywords are optional in LAP: (:@ ...) is (@ ...).
static const char *without_colon(const char *head)
{
	return head + (head[0] == ':');
}

static bool is_at_number(const char *text)
{
	if (text[0] == '#')
		return text[1] && strchr("xob", text[1] | 0x20);
	return scan_is_digit(text[text[0] == '-' || text[0] == '+']);
}

static bool take_number(struct scanner *s, int64_t *ret)
{
	unsigned base = 10;
	if (scan_peek(s) == '#' && is_at_number(s->at)) {
		char letter = (char)(s->at[1] | 0x20);
		base = letter == 'x' ? 16 : letter == 'o' ? 8 : 2;
		s->at += 2;
	}
	bool is_negative = *s->at == '-';
	s->at += is_negative || *s->at == '+';
	uint64_t value;
	size_t len = strcspn(s->at, " \t().;");
	if (!scan_digits(s, len, base, &value))
		return false;
	s->at += *s->at == '.';
	*ret = (int64_t)(is_negative ? -value : value);
	return true;
}

// A symbol, without the bars of |an odd name|.
static const char *take_label(struct scanner *s)
{
	const char *start = scan_after_blanks(s->at);
	if (!scan_placeholder(s) && (*start == '(' || !scan_lisp_object(s, ""))) {
		scan_fail_expected(s, "a label");
		return NULL;
	}
	if (*start == '|' && s->at[-1] == '|' && s->at - start > 2)
		return arena_memdup(s->arena, start + 1, (size_t)(s->at - start - 2));
	return scan_copy_from(s, start);
}

// The rest of (% name), or of (%l name) and its like, which take a part of the register.
static bool take_register(struct x86_parser *p, const char *head, ZydisRegister *ret)
{
	static const char parts[] = "bwlq";
	char name[SCAN_WORD_MAX];
	const char *end = scan_peek_word(p->s, "-", name);
	*ret = ccl_register_named(name);
	if (!*ret) {
		*ret = x86_lookup_register(name);
		enum x86_gpr gpr = x86_gpr_of(*ret);
		if (gpr != X86_NO_GPR && gpr != X86_RSP && gpr != X86_RBP)
			p->statement->has_hardware_names = true;
	}
	const char *part = head[1] && !head[2] ? strchr(parts, head[1]) : NULL;
	if (part)
		*ret = x86_gpr_register(x86_gpr_of(*ret), 1U << (part - parts));
	if (!*ret)
		return name[0] ? scan_fail(p->s, p->s->at, "unknown register '%s'", name)
			       : scan_fail_expected(p->s, "a register");
	p->s->at = end;
	return scan_expect(p->s, ')');
}

// A number, a constant, a subprimitive, or (:^ label).
static bool take_value(struct x86_parser *p, struct insn_operand *operand)
{
	struct scanner *s = p->s;
	char head[SCAN_WORD_MAX];
	peek_head(p, head);
	if (strcmp(without_colon(head), "^") == 0) {
		take_head(p, head);
		operand->text = take_label(s);
		return operand->text && scan_expect(s, ')');
	}
	const char *start = scan_after_blanks(s->at);
	if (is_at_number(start))
		return take_number(s, &operand->value);
	if (operand->kind == INSN_IMMEDIATE && start[0] == '\'' && is_at_number(start + 1)) {
		s->at = start + 1;
		return take_number(s, &operand->value) &&
		       (!__builtin_mul_overflow(operand->value, CCL_FIXNUM_ONE, &operand->value) ||
			scan_fail(s, start, "the number is no fixnum"));
	}
	if (scan_placeholder(s)) {
		operand->text = scan_copy_from(s, start);
		return true;
	}
	if (!scan_lisp_object(s, ""))
		return false;
	const char *text = scan_copy_from(s, start);
	if (strcasecmp(text, "nil") == 0 || strcasecmp(text, "t") == 0)
		operand->value = text[1] ? CCL_NIL : CCL_T;
	else
		operand->value = (int64_t)ccl_subprimitive_address(text);
	if (operand->value)
		return true;
	if (strncasecmp(text, CCL_SUBPRIMITIVE_PREFIX, strlen(CCL_SUBPRIMITIVE_PREFIX)) == 0)
		return scan_fail(s, start, "unknown subprimitive '%.40s'", text);
	// Every constant gets its quote, by which the other syntaxes tell it from a label.
	operand->text = *text == '\'' ? text : arena_printf(s->arena, "'%s", text);
	return true;
}

static bool take_memory_register(struct x86_parser *p, struct insn_operand *memory)
{
	const char *at = scan_after_blanks(p->s->at);
	char head[SCAN_WORD_MAX];
	ZydisRegister reg;
	if (!take_head(p, head) || !take_register(p, without_colon(head), &reg))
		return false;
	if (x86_is_segment(reg))
		memory->segment = reg;
	else if (memory->index)
		return scan_fail(p->s, at, "an address has at most two registers");
	else if (memory->base || x86_is_vector(reg))
		memory->index = reg;
	else
		memory->base = reg;
	return true;
}

// The rest of (@ segment displacement base index scale), where any part may be absent.
static bool take_memory(struct x86_parser *p, struct insn_operand *memory)
{
	struct scanner *s = p->s;
	memory->kind = INSN_MEMORY;
	do {
		char head[SCAN_WORD_MAX];
		peek_head(p, head);
		if (without_colon(head)[0] == '%') {
			if (!take_memory_register(p, memory))
				return false;
		} else if (memory->base || memory->index) {
			const char *at = scan_after_blanks(s->at);
			int64_t scale;
			if (!is_at_number(at))
				return scan_fail_expected(s, "a register, a scale or ')'");
			if (!memory->index) {
				memory->index = memory->base;
				memory->base = ZYDIS_REGISTER_NONE;
			}
			return take_number(s, &scale) &&
			       x86_parser_set_scale(p, memory, at, (uint64_t)scale) &&
			       scan_expect(s, ')');
		} else if (memory->has_displacement) {
			return scan_fail_expected(s, "a register or ')'");
		} else {
			memory->has_displacement = true;
			if (!take_value(p, memory))
				return false;
		}
	} while (!scan_take(s, ')'));
	return true;
}

// The rest of (:mask (% k1)), (:zero), (:broadcast 8) or (:rn-sae).
static bool take_evex_option(struct x86_parser *p, const char *at, const char *name)
{
	char head[SCAN_WORD_MAX];
	int64_t count = 0;
	if (strcmp(name, "mask") == 0) {
		if (!take_head(p, head) || !take_register(p, "%", &p->draft.mask))
			return false;
	} else if (strcmp(name, "broadcast") == 0) {
		if (!take_number(p->s, &count) || count < 2 || count > 32 || count & (count - 1))
			return scan_fail(p->s, at, "a broadcast is to 2, 4, 8, 16 or 32 elements");
		p->draft.broadcast = (uint8_t)count;
	} else if (strcmp(name, "zero") == 0) {
		p->draft.zeroing = true;
	} else if (x86_lookup_rounding(name)) {
		p->draft.rounding = x86_lookup_rounding(name);
	} else {
		return scan_fail(p->s, at, "expected an operand: (%% ...), ($ ...) or (@ ...)");
	}
	return scan_expect(p->s, ')');
}

static bool take_target(struct x86_parser *p, struct insn_operand *target)
{
	int64_t address = 0;
	target->kind = INSN_TARGET;
	if (scan_peek(p->s) == '(')
		return take_value(p, target);
	if (!is_at_number(p->s->at)) {
		target->text = take_label(p->s);
		return target->text;
	}
	if (!take_number(p->s, &address))
		return false;
	p->statement->target = (uint64_t)address;
	return true;
}

static bool take_operand(struct x86_parser *p)
{
	struct scanner *s = p->s;
	char head[SCAN_WORD_MAX];
	peek_head(p, head);
	const char *name = without_colon(head);
	const char *at = scan_after_blanks(s->at);
	if (x86_at_end(at) && *at != '#')
		return scan_fail_expected(s, "an operand or ')'");
	bool is_target = x86_parser_is_branch(p) && (*at != '(' || strcmp(name, "^") == 0);
	if (!is_target && *at != '(')
		return scan_fail_expected(s, "an operand: (% ...), ($ ...) or (@ ...)");
	if (!is_target)
		take_head(p, head);
	bool is_thread_field = strcmp(name, "rcontext") == 0;
	if (!is_target && !is_thread_field && (!name[0] || !strchr("%$@", name[0])))
		return take_evex_option(p, at, name);
	struct insn_operand *operand = x86_parser_add_operand(p, INSN_IMMEDIATE);
	if (!operand)
		return false;
	if (is_target)
		return take_target(p, operand);
	if (name[0] == '$')
		return take_value(p, operand) && scan_expect(s, ')');
	if (name[0] == '%') {
		operand->kind = INSN_REGISTER;
		return take_register(p, name, &operand->reg);
	}
	if (is_thread_field)
		operand->segment = ZYDIS_REGISTER_GS;
	return take_memory(p, operand);
}

static bool take_operands(struct x86_parser *p)
{
	while (!scan_take(p->s, ')'))
		if (!take_operand(p))
			return false;
	return true;
}

static bool parse_data(struct x86_parser *p)
{
	p->statement->kind = STATEMENT_DATA;
	do {
		struct insn_operand item = {.kind = INSN_IMMEDIATE};
		char head[SCAN_WORD_MAX];
		peek_head(p, head);
		bool is_wrapped = without_colon(head)[0] == '$' && take_head(p, head);
		if (!take_value(p, &item) || (is_wrapped && !scan_expect(p->s, ')')))
			return false;
		vec_push(&p->statement->items, item);
	} while (!scan_take(p->s, ')'));
	return true;
}

static bool parse_trap(struct x86_parser *p, const struct ccl_trap *trap)
{
	if (!take_operands(p))
		return false;
	return ccl_trap_encode(trap, p->draft.operands, p->draft.operand_count,
			       x86_parser_result(p)) ||
	       scan_fail(p->s, p->mnemonic_at, "'%s' does not take these operands", trap->name);
}

static bool parse_recover_fn(struct x86_parser *p)
{
	static const uint8_t lea_r13[] = {0x4c, 0x8d, 0x2d, 0, 0, 0, 0};
	x86_decode(lea_r13, sizeof(lea_r13), 0, x86_parser_result(p));
	p->statement->refers_to_entry = true;
	return scan_expect(p->s, ')');
}

static bool is_prefix(struct x86_parser *p)
{
	if (strcmp(p->mnemonic, "vex") == 0 || strcmp(p->mnemonic, "evex") == 0)
		return x86_lookup_prefix(p->mnemonic[0] == 'v' ? "{vex}" : "{evex}", &p->draft);
	return x86_lookup_prefix(p->mnemonic, &p->draft);
}

bool x86_parse_ccl(struct x86_parser *p)
{
	struct scanner *s = p->s;
	const char *form = scan_after_blanks(s->at);
	if (!scan_expect(s, '('))
		return false;
	const char *end = scan_peek_word(s, WORD_CHARACTERS, p->mnemonic);
	while (*scan_after_blanks(end) == ')' && is_prefix(p)) {
		s->at = scan_after_blanks(end) + 1;
		if (!scan_take(s, '(')) {
			p->statement->kind = STATEMENT_PREFIXES;
			p->statement->prefixes = p->draft.prefixes;
			return true;
		}
		end = scan_peek_word(s, WORD_CHARACTERS, p->mnemonic);
	}
	const char *name = p->mnemonic;
	const struct ccl_trap *trap = name[0] == 'u' ? ccl_trap_named(name) : NULL;
	p->mnemonic_at = s->at;
	p->statement->item_size = name[0] == ':' ? x86_lookup_data(name) : 0;
	if (strcmp(name, ":align") == 0 || strcmp(name, ":talign") == 0) {
		p->statement->kind = STATEMENT_DIRECTIVE;
		s->at = form;
		return scan_lisp_object(s, "");
	}
	if (strcmp(name, "x87-fpu-op") == 0)
		return scan_fail(s, s->at, "CCL does not print which x87 instruction this is");
	if (!trap && !p->statement->item_size && strcmp(name, "recover-fn-from-rip") != 0)
		return x86_parser_take_mnemonic(p, end) && take_operands(p) &&
		       x86_parser_finish(p, true);
	s->at = end;
	if (trap)
		return parse_trap(p, trap);
	return p->statement->item_size ? parse_data(p) : parse_recover_fn(p);
}
