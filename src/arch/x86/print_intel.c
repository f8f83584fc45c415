// Intel syntax, in the dialect of GNU as: lea eax, [rdi+rsi]
#include "arch/x86/names.h"
#include "arch/x86/printers.h"

// What stands between Intel's brackets.
static void add_address(struct strbuf *out, const struct insn_operand *memory)
{
	if (memory->base)
		x86_add_register(out, memory->base);
	if (memory->index) {
		if (memory->base)
			strbuf_add_char(out, '+');
		x86_add_register(out, memory->index);
		if (memory->scale > 1 || !memory->base) {
			strbuf_add_char(out, '*');
			strbuf_add_char(out, (char)('0' + memory->scale));
		}
	}
	bool has_register = memory->base || memory->index;
	if (has_register && (memory->text || memory->value > 0))
		strbuf_add_char(out, '+');
	if (memory->text)
		strbuf_add(out, memory->text);
	else if (!has_register)
		x86_add_hex(out, (uint64_t)memory->value);
	else if (memory->value)
		x86_add_signed_number(out, memory->value);
}

static const char *size_keyword(const struct x86_insn *insn, const struct insn_operand *memory)
{
	// A cache line or a descriptor is no vector, though it may have the size of one.
	if (memory->size >= 32 && insn->operands[0].reg < ZYDIS_REGISTER_XMM0 &&
	    !x86_is_vector(insn->operands[1].reg))
		return NULL;
	if (insn->category == ZYDIS_CATEGORY_SYSTEM || insn->category == ZYDIS_CATEGORY_KEYLOCKER ||
	    insn->category == ZYDIS_CATEGORY_PREFETCH ||
	    (!insn->broadcast && x86_memory_size_is_implied(insn)))
		return NULL;
	return x86_size_keyword(memory->size);
}

static void add_memory(struct strbuf *out, const struct x86_insn *insn,
		       const struct insn_operand *memory)
{
	const char *keyword = size_keyword(insn, memory);
	if (keyword) {
		strbuf_add(out, keyword);
		strbuf_add(out, " ptr ");
	}
	// Without a segment, GNU as takes a bare address for a constant where one could stand.
	bool is_bare = !memory->base && !memory->index && (insn->broadcast || insn->mask);
	if (memory->segment || is_bare) {
		x86_add_register(out, memory->segment ? memory->segment : ZYDIS_REGISTER_DS);
		strbuf_add_char(out, ':');
	}
	strbuf_add_char(out, '[');
	add_address(out, memory);
	strbuf_add_char(out, ']');
	x86_add_broadcast(out, insn);
}

static void add_operand(struct strbuf *out, const struct x86_insn *insn,
			const struct insn_operand *operand)
{
	if (operand->kind == INSN_REGISTER)
		x86_add_register(out, operand->reg);
	else if (operand->kind == INSN_MEMORY)
		add_memory(out, insn, operand);
	else if (operand->text)
		strbuf_add(out, operand->text);
	else if (operand->kind == INSN_TARGET)
		x86_add_hex(out, (uint64_t)operand->value);
	else if (operand->is_extended)
		x86_add_signed_number(out, operand->value);
	else
		x86_add_number(out, (uint64_t)operand->value);
}

void x86_print_intel(struct strbuf *out, const struct x86_insn *insn)
{
	x86_add_prefixes(out, insn, false);
	int count = (int)x86_add_mnemonic(out, insn, X86_SYNTAX_INTEL);
	int rounding = x86_rounding_position(insn);
	for (int i = 0; i < count; i++) {
		strbuf_add(out, i == 0 ? " " : insn->is_far ? ":" : ", ");
		add_operand(out, insn, &insn->operands[i]);
		if (i == 0)
			x86_add_mask(out, insn, "");
		if (i == rounding) {
			strbuf_add(out, ", {");
			strbuf_add(out, x86_rounding_names[insn->rounding]);
			strbuf_add_char(out, '}');
		}
	}
}
