// The operands of Intel syntax, in the dialects of GNU as, objdump, NASM, WinDbg and .NET's JIT.
#include <inttypes.h>

#include "arch/x86/parsers.h"
#include "arch/x86/shorthand.h"

static bool add_register(struct x86_parser *p, struct insn_operand *memory, const char *at,
			 ZydisRegister reg, uint64_t scale)
{
	if (!scale && !memory->base && !x86_is_vector(reg)) {
		memory->base = reg;
		return true;
	}
	if (memory->index)
		return scan_fail(p->s, at, "an address has at most two registers");
	memory->index = reg;
	if (!scale && x86_gpr_of(reg) == X86_RSP) { // which cannot be an index
		memory->index = memory->base;
		memory->base = reg;
	}
	return x86_parser_set_scale(p, memory, at, scale ? scale : 1);
}

static bool take_scale(struct x86_parser *p, uint64_t *ret)
{
	const char *at = p->s->at;
	struct insn_operand unused;
	*ret = 0;
	return !scan_take(p->s, '*') ||
	       (scan_number(p->s, false, ret) && x86_parser_set_scale(p, &unused, at, *ret));
}

// One of: rax, rax*4, 4*rax, 12, name.
static bool take_term(struct x86_parser *p, struct insn_operand *operand, bool is_negative)
{
	struct scanner *s = p->s;
	const char *at = scan_after_blanks(s->at);
	uint64_t number = 0;
	bool may_be_register = operand->kind == INSN_MEMORY && !is_negative;
	ZydisRegister reg = may_be_register ? x86_parser_take_register(p) : ZYDIS_REGISTER_NONE;
	if (reg)
		return take_scale(p, &number) && add_register(p, operand, at, reg, number);
	if (scan_take_word(s, "riz") || scan_take_word(s, "eiz")) // objdump's "no index"
		return take_scale(p, &number);
	if (!is_negative && !operand->text && !scan_is_at_number(s)) {
		operand->text = x86_parser_take_name(p);
		return operand->text;
	}
	if (!scan_number(s, false, &number))
		return false;
	if (may_be_register && number && scan_take(s, '*')) {
		reg = x86_parser_take_register(p);
		return reg ? add_register(p, operand, at, reg, number)
			   : scan_fail_expected(s, "a register");
	}
	operand->value = (int64_t)((uint64_t)operand->value + (is_negative ? -number : number));
	return true;
}

static bool take_sum(struct x86_parser *p, struct insn_operand *operand)
{
	scan_take(p->s, '+');
	do {
		if (!take_term(p, operand, scan_take(p->s, '-')))
			return false;
	} while (scan_take(p->s, '+') || scan_peek(p->s) == '-');
	return true;
}

static const char *closing_bracket(const char *text)
{
	for (int depth = 0; *text; text++) {
		depth += (*text == '[') - (*text == ']');
		if (depth < 0)
			return text;
	}
	return NULL;
}

// Takes what JITs and debuggers put between brackets in place of a rip-relative displacement:
// [reloc @RWD00], [(reloc 0x7f12)], [Type:Method(int)], [module!name (00007ffb`0e1a0372)].
static bool take_place(struct x86_parser *p, struct insn_operand *memory)
{
	struct scanner *s = p->s;
	const char *close = closing_bracket(s->at);
	const char *start = scan_after_blanks(s->at);
	if (!close)
		return false;
	if (strncasecmp(start, "(reloc ", strlen("(reloc ")) == 0) {
		uint64_t address;
		s->at = start + strlen("(reloc ");
		if (!scan_address(s, &address))
			return false;
		memory->text = arena_printf(s->arena, "0x%" PRIx64, address);
		s->at = close;
		return true;
	}
	bool is_rip = scan_take_word(s, "rip") && scan_take(s, '+');
	if (!is_rip)
		s->at = start;
	bool is_relative = scan_take_word(s, "reloc") || scan_take_word(s, "rel");
	if (is_relative)
		scan_take(s, '@');
	const char *name = scan_after_blanks(s->at);
	struct scanner placeholder = {.at = name};
	if (scan_placeholder(&placeholder) && *placeholder.at == ']') {
		s->at = start;
		return false;
	}
	const char *odd = name + strcspn(name, ":!(<]");
	bool is_segment = odd - name == 2 && *odd == ':' && (name[1] | 0x20) == 's';
	if (name >= close || scan_is_digit(*name) || memchr(name, '\'', (size_t)(close - name)) ||
	    *name == '"' || (!is_relative && (odd >= close || is_segment))) {
		s->at = start;
		return false;
	}
	const char *address = memmem(name, (size_t)(close - name), " (", 2);
	if (address && (address[2] == 'r' || address[2] == 'e') && address[4] == 'p') {
		s->at = address + 2; // a local variable: count (rsp+20h)
		p->statement->note = arena_memdup(s->arena, name, (size_t)(address - name));
		return take_sum(p, memory) && scan_expect(s, ')');
	}
	s->at = address ? address : close;
	memory->text = scan_copy_from(s, name);
	memory->base = p->draft.mode == X86_MODE_64 ? ZYDIS_REGISTER_RIP : ZYDIS_REGISTER_NONE;
	s->at = close;
	return true;
}

static void take_segment(struct x86_parser *p, struct insn_operand *operand)
{
	const char *start = scan_after_blanks(p->s->at);
	if (!start[0] || (start[1] | 0x20) != 's')
		return;
	ZydisRegister reg = x86_parser_take_register(p);
	if (x86_is_segment(reg) && scan_take(p->s, ':'))
		operand->segment = reg;
	else
		p->s->at = start;
}

static bool take_memory(struct x86_parser *p, struct insn_operand *memory)
{
	struct scanner *s = p->s;
	memory->kind = INSN_MEMORY;
	if (scan_peek(s) != '[' && !take_sum(p, memory))
		return false;
	while (scan_take(s, '[')) {
		take_segment(p, memory);
		if ((!take_place(p, memory) && !take_sum(p, memory)) || !scan_expect(s, ']'))
			return false;
	}
	bool is_branch = p->draft.mnemonic == M(CALL) || p->draft.mnemonic == M(JMP);
	// A JIT's call through a cell that it names.
	if (is_branch && memory->text && !scan_is_digit(memory->text[0]) && !memory->base &&
	    !memory->index && p->draft.mode == X86_MODE_64)
		memory->base = ZYDIS_REGISTER_RIP;
	x86_parser_fold_addend(p, memory);
	// .NET's JIT and SOS name the callee after the operand.
	if (is_branch && scan_peek(s) && !x86_at_end(s->at) && *s->at != ',') {
		const char *start = s->at;
		s->at += strcspn(s->at, ";");
		p->statement->note = scan_copy_from(s, start);
	}
	return true;
}

static uint16_t take_size(struct x86_parser *p)
{
	char word[SCAN_WORD_MAX];
	const char *end = scan_peek_word(p->s, "", word);
	unsigned size = x86_lookup_size(word);
	if (!size)
		return 0;
	if (strcmp(word, "gword") == 0 || strcmp(word, "bword") == 0)
		size = x86_word_size(p->draft.mode);
	p->s->at = end;
	if (scan_take_word(p->s, "bcst")) { // objdump's; the count follows from the registers
		unsigned widest = 0;
		for (unsigned i = 0; i < p->draft.operand_count; i++)
			if (x86_is_vector(p->draft.operands[i].reg))
				widest = MAX(widest, x86_register_size(p->draft.operands[i].reg));
		p->draft.broadcast = (uint8_t)(widest > size ? widest / size : 2);
	}
	scan_take_word(p->s, "ptr");
	return (uint16_t)size;
}

// .NET's JIT writes the implied destination of a division or multiplication: idiv edx:eax, ecx.
static bool skip_register_pair(struct x86_parser *p, ZydisRegister first)
{
	if (x86_gpr_of(first) != X86_RDX || !scan_take(p->s, ':'))
		return false;
	return x86_gpr_of(x86_parser_take_register(p)) == X86_RAX ||
	       scan_fail_expected(p->s, "eax or rax");
}

static bool is_direct_branch(struct x86_parser *p)
{
	if (!x86_parser_is_branch(p))
		return false;
	if (scan_take_word(p->s, "far"))
		p->draft.is_far = true;
	else if (!scan_take_word(p->s, "short"))
		scan_take_word(p->s, "near");
	scan_take_word(p->s, "ptr");
	char word[SCAN_WORD_MAX];
	const char *end = scan_peek_word(p->s, "", word);
	if (scan_is_digit(word[0]) && *end == ':')
		p->draft.is_far = true;
	return !p->draft.is_far && *p->s->at != '[' && !x86_lookup_register(word) &&
	       !x86_lookup_size(word);
}

static bool take_immediate(struct x86_parser *p, struct insn_operand *operand)
{
	struct scanner *s = p->s;
	bool is_offset = scan_take_word(s, "offset");
	if (is_offset && scan_take_word(s, "flat"))
		scan_take(s, ':');
	uint64_t address;
	if (is_offset && scan_peek(s) && x86_parser_take_named_address(p, &address)) {
		operand->value = (int64_t)address;
		return true;
	}
	struct scanner before = *s;
	bool is_sum = take_sum(p, operand);
	// A type or a method: offset MT_List<Int32>.
	if (is_offset && operand->text && (!is_sum || !x86_at_end(scan_after_blanks(s->at))) &&
	    scan_is_name_char(*before.at)) {
		*s = before;
		operand->value = 0;
		operand->text = x86_parser_take_long_name(p);
		return true;
	}
	if (!is_sum)
		return false;
	if (scan_peek(s) == '[') // name[rip], -8[rbp]
		return take_memory(p, operand);
	x86_parser_fold_addend(p, operand);
	if (p->draft.mnemonic == M(LEA) && operand->text) {
		operand->kind = INSN_MEMORY;
		if (p->draft.mode == X86_MODE_64)
			operand->base = ZYDIS_REGISTER_RIP;
	}
	return !p->draft.is_far || !scan_take(s, ':') || x86_parse_intel_operand(p);
}

bool x86_parse_intel_operand(struct x86_parser *p)
{
	struct scanner *s = p->s;
	if (scan_peek(s) == '{')
		return x86_parser_take_decorations(p);
	if (is_direct_branch(p))
		return x86_parser_take_target(p);
	struct insn_operand read = {INSN_IMMEDIATE, take_size(p), .segment = ZYDIS_REGISTER_NONE};
	take_segment(p, &read);
	if (!read.segment)
		read.reg = x86_parser_take_register(p);
	if (skip_register_pair(p, read.reg))
		return true;
	struct insn_operand *operand = x86_parser_add_operand(p, INSN_IMMEDIATE);
	if (!operand || s->problem_at)
		return false;
	*operand = read;
	if (read.reg)
		operand->kind = INSN_REGISTER;
	else if (read.segment || scan_peek(s) == '[' ||
				 (read.size && !scan_is_digit(*s->at) && *s->at != '-')
			 ? !take_memory(p, operand)
			 : !take_immediate(p, operand))
		return false;
	return x86_parser_take_decorations(p);
}
