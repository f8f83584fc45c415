// The operands of AT&T syntax: $1, %rax, *%fs:8(%rax,%rcx,4), name+8(%rip).
#include "arch/x86/parsers.h"

static bool take_register(struct x86_parser *p, ZydisRegister *ret)
{
	if (!scan_expect(p->s, '%'))
		return false;
	*ret = x86_parser_take_register(p);
	// objdump's name for the index of an encoding that has none.
	return *ret || scan_take_word(p->s, "riz") || scan_take_word(p->s, "eiz") ||
	       scan_fail_expected(p->s, "a register");
}

// Numbers and at most one name, added together.
static bool take_expression(struct x86_parser *p, struct insn_operand *operand)
{
	struct scanner *s = p->s;
	do {
		bool is_negative = scan_take(s, '-');
		uint64_t value = 0;
		if (is_negative || operand->text ||
		    (scan_is_digit(scan_peek(s)) && scan_is_at_number(s))) {
			if (!scan_number(s, true, &value))
				return false;
		} else {
			operand->text = x86_parser_take_name(p);
			if (!operand->text)
				return false;
		}
		operand->value =
			(int64_t)((uint64_t)operand->value + (is_negative ? -value : value));
	} while (scan_take(s, '+') || scan_peek(s) == '-');
	x86_parser_fold_addend(p, operand);
	return true;
}

static bool take_memory(struct x86_parser *p, struct insn_operand *memory)
{
	struct scanner *s = p->s;
	memory->kind = INSN_MEMORY;
	const char *start = scan_after_blanks(s->at);
	if (scan_peek(s) != '(' && !take_expression(p, memory))
		return false;
	// GNU as would take it for a variable, but `push ebp` is Intel's syntax.
	if (!scan_take(s, '('))
		return !memory->text ||
		       x86_gpr_of(x86_lookup_register(memory->text)) == X86_NO_GPR ||
		       scan_fail(s, start, "a register needs a %% before it");
	if (scan_peek(s) != ',' && !take_register(p, &memory->base))
		return false;
	if (scan_take(s, ',') && !take_register(p, &memory->index))
		return false;
	if (scan_take(s, ',')) {
		const char *at = scan_after_blanks(s->at);
		uint64_t scale;
		if (!scan_number(s, true, &scale) || !x86_parser_set_scale(p, memory, at, scale))
			return false;
	}
	bool is_port = memory->base == ZYDIS_REGISTER_DX && !memory->index;
	if (is_port)
		*memory = (struct insn_operand){INSN_REGISTER, .reg = ZYDIS_REGISTER_DX};
	return scan_expect(s, ')');
}

// GNU as takes an indirect branch without its star too.
static bool is_at_target(struct scanner *s)
{
	struct scanner after_name = *s;
	scan_placeholder(&after_name);
	return scan_peek(s) != '$' && !memchr(after_name.at, '%', strcspn(after_name.at, " \t#;"));
}

bool x86_parse_att_operand(struct x86_parser *p)
{
	struct scanner *s = p->s;
	if (scan_peek(s) == '{')
		return x86_parser_take_decorations(p);
	if (!scan_take(s, '*') && x86_parser_is_branch(p) && is_at_target(s))
		return x86_parser_take_target(p);
	struct insn_operand *operand = x86_parser_add_operand(p, INSN_IMMEDIATE);
	if (!operand)
		return false;
	if (scan_take(s, '$'))
		return take_expression(p, operand);
	if (scan_peek(s) == '%') {
		ZydisRegister reg;
		if (!take_register(p, &reg))
			return false;
		if (!x86_is_segment(reg) || !scan_take(s, ':')) {
			*operand = (struct insn_operand){INSN_REGISTER, .reg = reg};
			return x86_parser_take_decorations(p);
		}
		operand->segment = reg;
	}
	return take_memory(p, operand) && x86_parser_take_decorations(p);
}
