// The idioms of SBCL's compiler (src/compiler/x86-64/). Many of these instructions mean something
// else in code on raw numbers, so each is told by its neighbours.
#include "arch/x86/idioms.h"

#include "arch/x86/conventions.h"
#include "arch/x86/isa.h"
#include "arch/x86/shorthand.h"
#include "runtime/sbcl/x86/cpu.h"

enum {
	PSEUDO_ATOMIC = 5 * LISP_WORD,
	CONS_REGION = 11 * LISP_WORD,
	MIXED_REGION = 14 * LISP_WORD,
	LOWTAG_MASK = 15,
	CALL_REACH = 12,
};

static const struct idiom_helper helpers[] = {
	{"ALLOC-TRAMP", "the thread's free memory is used up: allocates, and may collect garbage"},
	{"GENERIC-", "arithmetic on numbers of any kind; declared types would avoid the call"},
	{"RETURN-MULTIPLE", "returns any number of values"},
	{"TAIL-CALL-VARIABLE", "tail call with any number of arguments"},
	{"CALL-SYMBOL", "calls the function that a symbol names"},
	{"ALLOC-TLS-INDEX", "gives a special variable its place in each thread"},
	{NULL, NULL},
};

static const char *kind_of_pointer(int64_t lowtag)
{
	return lowtag == LOWTAG_LIST	   ? "a list"
	       : lowtag == LOWTAG_INSTANCE ? "an instance"
	       : lowtag == LOWTAG_FUNCTION ? "a function"
	       : lowtag == LOWTAG_OTHER	   ? "an object with a header, such as an array or a symbol"
					   : NULL;
}

static bool is_thread_slot(const struct insn_operand *operand, int64_t offset)
{
	return operand->base == ZYDIS_REGISTER_R13 && idiom_is_field(operand, offset);
}

static bool is_register(const struct insn_operand *operand, int gpr)
{
	return operand->kind == INSN_REGISTER && x86_gpr_of(operand->reg) == gpr;
}

// lea eax, [rdx - lowtag]; test al, 15
static const char *tested_kind(struct idiom_site site)
{
	const struct x86_insn *lea = idiom_here(site), *test = idiom_insn(site, 1);
	return lea->mnemonic == M(LEA) &&
			       idiom_is_with(test, M(TEST), INSN_REGISTER, LOWTAG_MASK) &&
			       is_register(&test->operands[0], x86_gpr_of(lea->operands[0].reg))
		       ? kind_of_pointer(-lea->operands[1].value)
		       : NULL;
}

static bool explain_tags(struct idiom_site site, struct strbuf *out)
{
	const struct x86_insn *insn = idiom_here(site);
	const char *kind =
		tested_kind(site) ? tested_kind(site) : tested_kind(idiom_move(site, -1));
	const struct x86_insn *next = idiom_insn(site, 1);
	if (kind)
		strbuf_printf(out, "tag check: is it %s?", kind);
	else if (insn->mnemonic == M(TEST) && insn->operands[0].size == 1 &&
		 insn->operands[1].kind == INSN_IMMEDIATE && insn->operands[1].value == 1 &&
		 next->flow == FLOW_CONDITIONAL)
		strbuf_add(out, "the lowest bit is clear in a fixnum");
	else if (idiom_is_with(insn, M(SAR), INSN_REGISTER, 1))
		strbuf_add(out, "of a fixnum, this gives its raw number");
	else if (idiom_is_with(insn, M(SHL), INSN_REGISTER, 1))
		strbuf_add(out, "of a raw number, this gives its fixnum");
	else if (insn->mnemonic == M(MOV) && insn->operands[1].size == LISP_WORD &&
		 idiom_is_field(&insn->operands[1], -LOWTAG_LIST))
		strbuf_add(out, "of a cons, this is the CAR");
	return out->len;
}

static bool is_in_allocation(struct idiom_site site)
{
	for (int distance = -1; distance >= -2 * CALL_REACH; distance--) {
		const struct x86_insn *insn = idiom_insn(site, distance);
		if (is_thread_slot(&insn->operands[0], PSEUDO_ATOMIC))
			return insn->mnemonic == M(MOV);
	}
	return false;
}

static bool explain_allocation(struct idiom_site site, struct strbuf *out)
{
	const struct x86_insn *insn = idiom_here(site);
	const struct insn_operand *first = &insn->operands[0], *second = &insn->operands[1];
	if (is_thread_slot(first, PSEUDO_ATOMIC))
		strbuf_add(out, insn->mnemonic == M(MOV)
					? "puts off interrupts and garbage collection"
					: "allows interrupts and garbage collection again");
	else if (insn->mnemonic == M(UD2))
		strbuf_add(out, "handles an interrupt that was put off");
	else if (is_thread_slot(second, CONS_REGION) || is_thread_slot(second, MIXED_REGION))
		strbuf_printf(out, "allocation: the place of the new %s",
			      second->value == CONS_REGION ? "conses" : "object");
	else if (is_thread_slot(second, CONS_REGION + LISP_WORD) ||
		 is_thread_slot(second, MIXED_REGION + LISP_WORD))
		strbuf_add(out, "allocation: is there room?");
	else if (is_thread_slot(first, CONS_REGION) || is_thread_slot(first, MIXED_REGION))
		strbuf_add(out, "allocation: takes the memory");
	else if (idiom_is(insn, M(OR), INSN_REGISTER, INSN_IMMEDIATE) && first->size == 1 &&
		 kind_of_pointer(second->value) && is_in_allocation(site))
		strbuf_printf(out, "tags the new object as %s", kind_of_pointer(second->value));
	return out->len;
}

enum use_of_count { COUNT_UNUSED, COUNT_OF_ARGUMENTS, COUNT_OF_VALUES };

// What the straight code from here ends in, if nothing else takes or replaces `gpr` before that.
static enum use_of_count find_use(struct idiom_site site, int gpr)
{
	bool makes_frame = false;
	for (int distance = 1; distance <= CALL_REACH; distance++) {
		const struct x86_insn *insn = idiom_insn(site, distance);
		if (!insn->mnemonic || gpr_set_has(insn->writes, gpr))
			return COUNT_UNUSED;
		// A tail call passes the return address on.
		makes_frame |=
			(insn->mnemonic == M(MOV) && is_register(&insn->operands[0], X86_RBP)) ||
			(insn->mnemonic == M(PUSH) && insn->operands[0].base == ZYDIS_REGISTER_RBP);
		if (insn->flow == FLOW_RETURN)
			return COUNT_OF_VALUES;
		if (insn->flow != FLOW_NEXT)
			return makes_frame && insn->flow != FLOW_CONDITIONAL &&
					       !idiom_move(site, distance).step->target
				       ? COUNT_OF_ARGUMENTS
				       : COUNT_UNUSED;
	}
	return COUNT_UNUSED;
}

// The count of the call or return ahead, if it is a constant; else -1.
static int64_t count_ahead(struct idiom_site site)
{
	for (int distance = 0; distance <= CALL_REACH; distance++) {
		const struct x86_insn *insn = idiom_insn(site, distance);
		if (insn->flow != FLOW_NEXT)
			break;
		if (!is_register(&insn->operands[0], X86_RCX))
			continue;
		if (idiom_is(insn, M(MOV), INSN_REGISTER, INSN_IMMEDIATE))
			return insn->operands[1].value / 2;
		if (insn->mnemonic == M(XOR) && insn->operands[0].reg == insn->operands[1].reg)
			return 0;
	}
	return -1;
}

static bool explain_argument(struct idiom_site site, struct strbuf *out)
{
	static const int registers[] = {X86_RDX, X86_RDI, X86_RSI};
	const struct x86_insn *insn = idiom_here(site);
	if (insn->operands[0].kind != INSN_REGISTER || !insn->operands[0].is_written)
		return false;
	int gpr = x86_gpr_of(insn->operands[0].reg);
	enum use_of_count use = find_use(site, gpr);
	int64_t count = use ? count_ahead(site) : -1;
	const char *noun = use == COUNT_OF_VALUES ? "value" : "argument";
	if (gpr == X86_RCX && count >= 0)
		strbuf_printf(out, "%d %s%s, as a fixnum", (int)count, noun, count == 1 ? "" : "s");
	for (int i = 0; i < (int)ARRAY_LEN(registers); i++)
		if (gpr == registers[i] && i < count)
			strbuf_printf(out, "%s %d", noun, i + 1);
	// Whatever is passed or returned in this way is a Lisp object.
	if (out->len && gpr != X86_RCX && idiom_is(insn, M(MOV), INSN_REGISTER, INSN_IMMEDIATE) &&
	    is_fixnum((uint64_t)insn->operands[1].value))
		strbuf_printf(out, ": the fixnum %lld", (long long)insn->operands[1].value / 2);
	return out->len;
}

static bool explain_calling(struct idiom_site site, struct strbuf *out)
{
	const struct x86_insn *insn = idiom_here(site), *last = idiom_insn(site, -1);
	bool is_on_frame = insn->operands[0].base == ZYDIS_REGISTER_RBP &&
			   idiom_is_field(&insn->operands[0], LISP_WORD);
	bool follows_entry = last->mnemonic == M(POP) && last->operands[0].kind == INSN_MEMORY;
	if (insn->mnemonic == M(POP) && is_on_frame)
		strbuf_add(out, "moves the return address into the frame that the caller made");
	else if (insn->mnemonic == M(PUSH) && is_on_frame)
		strbuf_add(out, "passes the return address on, for a tail call");
	else if (follows_entry && is_register(&insn->operands[0], X86_RCX) &&
		 (insn->mnemonic == M(TEST) ||
		  idiom_is(insn, M(CMP), INSN_REGISTER, INSN_IMMEDIATE)))
		strbuf_printf(out, "compares the number of arguments with %d",
			      (int)insn->operands[1].value / 2);
	else if (insn->mnemonic == M(MOV) && is_register(&insn->operands[0], X86_RBP) &&
		 insn->operands[1].kind == INSN_REGISTER)
		strbuf_add(out, "makes the callee's frame");
	else if (insn->mnemonic == M(CLC))
		strbuf_add(out, "returns one value, in rdx");
	else if (insn->mnemonic == M(STC))
		strbuf_add(out, "returns multiple values, of which rcx has the number");
	else if (insn->mnemonic == M(CMOVB) && is_register(&insn->operands[0], X86_RSP))
		strbuf_add(out, "drops any further values");
	else if (insn->mnemonic == M(JB) && last->flow == FLOW_CALL)
		strbuf_add(out, "if multiple values came back");
	return out->len;
}

static void explain(struct idiom_site site, struct strbuf *out)
{
	const char *meaning = idiom_helper_called(site, helpers);
	if (meaning)
		strbuf_add(out, meaning);
	else if (idiom_here(site)->mnemonic == M(INT3))
		strbuf_add(out, "a trap, which SBCL's signal handler takes");
	else if (!explain_calling(site, out) && !explain_allocation(site, out) &&
		 !explain_argument(site, out))
		explain_tags(site, out);
}

static const char *const marks[] = {"thread.binding-stack-pointer", "thread.pseudo-atomic-bits",
				    "Invalid argument count trap", NULL};

const struct runtime_idioms sbcl_x86_idioms = {
	.marks = marks,
	.explain = explain,
	.convention = &convention_sbcl,
};
