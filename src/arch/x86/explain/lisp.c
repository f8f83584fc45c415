// The idioms of Clozure CL's compiler. Tags and offsets are those of
// compiler/X86/X8664/x8664-arch.lisp, and the sequences those of x8664-vinsns.lisp, in 1.13.
#include <inttypes.h>

#include "arch/x86/ccl.h"
#include "arch/x86/explain/lisp_words.h"
#include "arch/x86/explain/phrase.h"
#include "arch/x86/idioms.h"
#include "arch/x86/shorthand.h"

enum {
	TAG_MASK = 7,
	FULL_TAG_MASK = 15,
	FULL_TAG_NIL = 11,
	CONS_ALLOCATION = 13, // its size less its tag
	FUNCTION_CELL = 10,
	SUBTAG_OFFSET = -13,
	ALLOCATION_POINTER = 0xd8,
	MULTIPLE_VALUES_RETURN = 0x12fb8,
	SEARCH_DISTANCE_MAX = 32,
};

// The collector scans these, so they hold nothing but tagged objects.
static bool is_node(ZydisRegister reg)
{
	enum x86_gpr gpr = x86_gpr_of(reg);
	return gpr == X86_RBX || (gpr >= X86_RSI && gpr != X86_R13);
}

static void say(struct idiom_site site, struct strbuf *out, const char *text,
		const struct insn_operand *operands)
{
	for (; *text; text++) {
		if (*text == '@')
			phrase_add_operand(out, operands++, site.syntax);
		else
			strbuf_add_char(out, *text);
	}
}

// The @ is the whole of the register.
static bool say_of(struct idiom_site site, struct strbuf *out, const char *text, ZydisRegister reg)
{
	say(site, out, text,
	    &(struct insn_operand){INSN_REGISTER, .reg = x86_gpr_register(x86_gpr_of(reg), 8)});
	return true;
}

// The last step before this one that wrote the register, if nothing joins in between.
static struct idiom_site last_write(struct idiom_site site, enum x86_gpr gpr)
{
	for (int i = 0; i < SEARCH_DISTANCE_MAX && !site.step->is_join; i++) {
		site = idiom_move(site, -1);
		if (x86_writes(idiom_here(site), gpr) || site.step->insn.flow == FLOW_CALL)
			return site;
	}
	return idiom_move(site, INT32_MAX);
}

static const char *constant_of(const struct insn_operand *operand)
{
	return operand->base == ZYDIS_REGISTER_R13 && operand->text && operand->text[0] == '\''
		       ? operand->text
		       : NULL;
}

static bool explain_trap(struct idiom_site site, struct strbuf *out)
{
	struct ccl_trap_use use;
	if (!ccl_trap_decode(site.step->insn.bytes, site.step->insn.length, &use))
		return false;
	strbuf_add(out, "trap: ");
	say(site, out, use.trap->meaning, use.operands);
	const char *type = strcmp(use.trap->name, "uuo-error-reg-not-tag") == 0
				   ? lisp_type_name(use.operands[1].value, FULL_TAG_MASK)
				   : NULL;
	if (type)
		strbuf_printf(out, " (%s was expected)", type);
	return true;
}

static bool explain_call(struct idiom_site site, struct strbuf *out)
{
	const struct x86_insn *insn = idiom_here(site);
	const char *subprimitive = ccl_subprimitive_of(insn);
	if (subprimitive) {
		const char *meaning = lisp_subprimitive_meaning(subprimitive);
		strbuf_printf(out, "the subprimitive " CCL_SUBPRIMITIVE_PREFIX "%s%s%s",
			      subprimitive, meaning ? ": " : "", meaning ? meaning : "");
		return true;
	}
	if (insn->flow == FLOW_RETURN)
		return say_of(site, out, "the value is in @", ZYDIS_REGISTER_RSI);
	if (insn->operands[0].base != ZYDIS_REGISTER_RBX ||
	    !idiom_is_field(&insn->operands[0], FUNCTION_CELL) || insn->flow == FLOW_NEXT)
		return false;
	const struct x86_insn *load = idiom_here(last_write(site, X86_RBX));
	const char *symbol = load->mnemonic == M(MOV) ? constant_of(&load->operands[1]) : NULL;
	strbuf_add(out, insn->flow == FLOW_JUMP ? "tail call of " : "call of ");
	if (symbol)
		strbuf_printf(out, "%s, through its symbol", symbol + 1);
	else
		say_of(site, out, "the function of the symbol in @", ZYDIS_REGISTER_RBX);
	return true;
}

// ecx is a scratch register too: it counts arguments only on entry, and on the way to a call.
static bool holds_argument_count(struct idiom_site site, bool is_set)
{
	for (int i = 1; i <= SEARCH_DISTANCE_MAX; i++) {
		const struct x86_insn *other = idiom_insn(site, is_set ? i : -i);
		if (!other->length || other->flow == FLOW_CALL)
			return true;
		if (x86_writes(other, X86_RCX) || (is_set && other->reads >> X86_RCX & 1))
			return false;
		if (is_set && other->flow != FLOW_NEXT)
			return other->flow == FLOW_JUMP;
	}
	return false;
}

static bool explain_argument_count(struct idiom_site site, struct strbuf *out)
{
	const struct x86_insn *insn = idiom_here(site);
	const struct insn_operand *count = &insn->operands[1];
	ZydisRegister reg = insn->operands[0].reg;
	bool is_zero = clears_register(insn) || (insn->mnemonic == M(TEST) && count->reg == reg);
	bool is_set = insn->mnemonic == M(MOV) || clears_register(insn);
	if ((reg != ZYDIS_REGISTER_ECX && reg != ZYDIS_REGISTER_CX) ||
	    (!is_zero &&
	     (count->kind != INSN_IMMEDIATE || (!is_set && insn->mnemonic != M(CMP)))) ||
	    count->value < 0 || count->value % CCL_FIXNUM_ONE ||
	    !holds_argument_count(site, is_set))
		return false;
	int64_t number = count->value / CCL_FIXNUM_ONE;
	strbuf_printf(out, "%s %" PRId64 " argument%s", is_set ? "pass" : "check for", number,
		      number == 1 ? "" : "s");
	return true;
}

// The mask of the tag that the register is known to hold, or 0.
static int64_t tag_mask_in(struct idiom_site site, ZydisRegister reg)
{
	const struct x86_insn *before = idiom_insn(site, -1);
	if (is_node(reg) || x86_gpr_of(before->operands[0].reg) != x86_gpr_of(reg))
		return 0;
	if (idiom_is_with(before, M(AND), INSN_REGISTER, TAG_MASK))
		return TAG_MASK;
	bool is_subtag = (before->mnemonic == M(MOVZX) || before->mnemonic == M(MOV)) &&
			 before->operands[1].size == 1 &&
			 idiom_is_field(&before->operands[1], SUBTAG_OFFSET);
	return is_subtag || idiom_is_with(before, M(AND), INSN_REGISTER, FULL_TAG_MASK)
		       ? FULL_TAG_MASK
		       : 0;
}

static bool explain_tag(struct idiom_site site, struct strbuf *out)
{
	const struct x86_insn *insn = idiom_here(site), *before = idiom_insn(site, -1);
	ZydisRegister reg = insn->operands[0].reg;
	int64_t value = insn->operands[1].value;
	if (!reg || insn->operands[1].kind != INSN_IMMEDIATE)
		return false;
	if (insn->mnemonic == M(TEST) && value == TAG_MASK)
		return say_of(site, out, "tag check: is @ a fixnum?", reg);
	if (insn->mnemonic == M(CMP) && value == FULL_TAG_NIL && is_node(reg) &&
	    insn->operands[0].size == 1)
		return say_of(site, out, "is @ NIL?", reg);
	if (insn->mnemonic == M(AND) && (value == TAG_MASK || value == FULL_TAG_MASK) &&
	    before->mnemonic == M(MOV) && is_node(before->operands[1].reg) &&
	    x86_gpr_of(before->operands[0].reg) == x86_gpr_of(reg))
		return say_of(site, out, "the tag of @", before->operands[1].reg);
	int64_t mask = insn->mnemonic == M(CMP) ? tag_mask_in(site, reg) : 0;
	const char *type = mask ? lisp_type_name(value, mask) : NULL;
	if (type)
		strbuf_printf(out, "tag check: is it %s?", type);
	return type;
}

static bool explain_thread_field(struct idiom_site site, const struct insn_operand *memory,
				 struct strbuf *out)
{
	const struct x86_insn *insn = idiom_here(site);
	const char *field = memory->base || memory->index ? NULL : lisp_thread_field(memory->value);
	if (field && memory->value == ALLOCATION_POINTER && insn->mnemonic == M(SUB))
		field = idiom_is_with(insn, M(SUB), INSN_MEMORY, CONS_ALLOCATION)
				? "allocate a cons"
				: "allocate an object";
	else if (field && memory->value == ALLOCATION_POINTER && insn->mnemonic == M(AND))
		field = "the allocation is complete";
	strbuf_add(out, field ? field : "");
	return field;
}

static bool explain_memory(struct idiom_site site, struct strbuf *out)
{
	const struct x86_insn *insn = idiom_here(site);
	int found = insn_find_operand(&insn->common, INSN_MEMORY);
	if (found < 0)
		return false;
	const struct insn_operand *memory = &insn->operands[found];
	const char *field = NULL;
	if (memory->segment == ZYDIS_REGISTER_GS)
		return explain_thread_field(site, memory, out);
	if (insn->mnemonic == M(LEA)) {
		if (insn->operands[0].reg == ZYDIS_REGISTER_R13 &&
		    memory->base == ZYDIS_REGISTER_RIP)
			field = "recover fn, the running function, through which constants are "
				"reached";
	} else if (memory->base == ZYDIS_REGISTER_R13 && !memory->index) {
		field = !memory->text || constant_of(memory) ? "a constant, reached through fn"
							     : NULL;
	} else if (insn->mnemonic == M(PUSH) && !memory->base && !memory->index &&
		   memory->value == MULTIPLE_VALUES_RETURN) {
		field = "ask the callee for multiple values";
	} else if (is_node(memory->base) && !memory->text) {
		field = lisp_object_field(memory);
	}
	return field && say_of(site, out, field, memory->base);
}

static bool explain_immediate(struct idiom_site site, struct strbuf *out)
{
	const struct x86_insn *insn = idiom_here(site);
	const struct insn_operand *first = &insn->operands[0];
	int found = insn_find_operand(&insn->common, INSN_IMMEDIATE);
	int64_t value = found < 0 ? 0 : insn->operands[found].value;
	if (found < 0 ? !clears_register(insn) : insn->operands[found].text != NULL)
		return false;
	if (value == CCL_NIL || value == CCL_T) {
		strbuf_printf(out, "%#" PRIx64 " is %s", value, value == CCL_T ? "T" : "NIL");
		return true;
	}
	bool takes_object = insn->mnemonic == M(MOV) || insn->mnemonic == M(CMP) ||
			    insn->mnemonic == M(ADD) || insn->mnemonic == M(SUB) || found < 0;
	bool is_object = insn->mnemonic == M(PUSH) ||
			 (takes_object && is_node(first->reg) && first->size >= 4);
	const char *marker = is_object ? lisp_marker_name(value) : NULL;
	if (marker)
		strbuf_add(out, marker);
	else if (is_object && value % CCL_FIXNUM_ONE == 0)
		strbuf_printf(out, "the fixnum %" PRId64, value / CCL_FIXNUM_ONE);
	return out->len;
}

// A branch to a trap is a check.
static bool explain_check(struct idiom_site site, struct strbuf *out)
{
	return site.step->insn.flow == FLOW_CONDITIONAL && explain_trap(idiom_follow(site), out);
}

static void explain(struct idiom_site site, struct strbuf *out)
{
	static bool (*const attempts[])(struct idiom_site, struct strbuf *) = {
		explain_trap, explain_check,  explain_call,	explain_argument_count,
		explain_tag,  explain_memory, explain_immediate};
	for (size_t i = 0; i < ARRAY_LEN(attempts); i++)
		if (attempts[i](site, out))
			return;
}

const struct runtime_idioms lisp_idioms = {.marks = (const char *const[]){NULL},
					   .explain = explain};
