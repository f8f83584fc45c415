#include "explain/explain.h"

#include "explain/phrase.h"

// How far a value is followed from where it is set to the call that takes it.
enum { ARGUMENT_DISTANCE_MAX = 24 };

static const struct {
	const char *sentence;
	const char *noun;
	unsigned count;
	enum x86_gpr registers[6];
} conventions[] = {
	[EXPLAIN_SYSV] =
		{"System V: integer arguments in rdi, rsi, rdx, rcx, r8, r9; floating-point "
		 "ones in xmm0 to xmm7; the result in rax or xmm0",
		 "integer argument",
		 6,
		 {X86_RDI, X86_RSI, X86_RDX, X86_RCX, X86_R8, X86_R9}},
	[EXPLAIN_WINDOWS] =
		{"Windows x64: arguments 1 to 4 in rcx, rdx, r8, r9, or in xmm0 to xmm3 "
		 "if floating-point; the result in rax or xmm0",
		 "argument",
		 4,
		 {X86_RCX, X86_RDX, X86_R8, X86_R9}},
	[EXPLAIN_LISP] =
		{.sentence =
			 "Clozure CL: the last three arguments in arg_x (r8), arg_y (rdi), arg_z "
			 "(rsi); 8 times their number in nargs (ecx); the result in arg_z"},
	[EXPLAIN_STACK] =
		{.sentence =
			 "32-bit code: arguments on the stack, or in ecx and edx, as the callee's "
			 "convention has it; the result in eax or st(0)"},
};

const char *explain_convention(enum explain_abi abi)
{
	return conventions[abi].sentence;
}

static void begin_clause(struct strbuf *out)
{
	if (out->len)
		strbuf_add(out, "; ");
}

// `unread` has the registers that still hold what the caller put there, and were not spoken of.
static void add_incoming(struct idiom_site site, enum explain_abi abi, unsigned *unread,
			 struct strbuf *out)
{
	const struct x86_insn *insn = &site.step->insn;
	if (site.step->is_join && site.step != site.first)
		*unread = 0;
	// A push may only make room.
	unsigned reads =
		insn->mnemonic == ZYDIS_MNEMONIC_PUSH ? 0 : registers_needed(insn) & *unread;
	for (unsigned i = 0; reads && i < conventions[abi].count; i++) {
		enum x86_gpr gpr = conventions[abi].registers[i];
		if (!(reads >> gpr & 1))
			continue;
		begin_clause(out);
		phrase_add_register(out, x86_gpr_register(gpr, 8), site.lisp_names);
		strbuf_printf(out, " is %s %u", conventions[abi].noun, i + 1);
	}
	*unread &= ~(reads | insn->writes);
	if (insn->flow != X86_FLOW_NEXT && insn->flow != X86_FLOW_CONDITIONAL)
		*unread = 0;
}

// A call may destroy these registers, so a value that nothing else reads is there for the call.
static bool is_only_for_call(struct idiom_site site, enum x86_gpr gpr)
{
	for (int distance = 1; distance <= ARGUMENT_DISTANCE_MAX; distance++) {
		const struct x86_insn *next = idiom_insn(site, distance);
		if (!next->mnemonic || (registers_needed(next) | next->writes) >> gpr & 1)
			return false;
		if (next->flow != X86_FLOW_NEXT)
			return next->flow == X86_FLOW_CALL;
	}
	return false;
}

static void add_outgoing(struct idiom_site site, enum explain_abi abi, struct strbuf *out)
{
	const struct x86_operand *destination = &site.step->insn.operands[0];
	enum x86_gpr gpr = x86_gpr_of(destination->reg);
	for (unsigned i = 0; destination->is_written && i < conventions[abi].count; i++) {
		if (conventions[abi].registers[i] == gpr && is_only_for_call(site, gpr)) {
			begin_clause(out);
			strbuf_printf(out, "%s %u of the call", conventions[abi].noun, i + 1);
		}
	}
}

void explain_steps(struct code_step *steps, size_t count, const struct explain_options *options,
		   struct arena *texts)
{
	struct strbuf text = {0}, idiom = {0};
	unsigned unread = options->starts_function ? UINT16_MAX : 0;
	for (size_t i = 0; i < count; i++) {
		struct idiom_site site = {steps, &steps[i], steps + count, options->lisp_names};
		strbuf_truncate(&text, 0);
		strbuf_truncate(&idiom, 0);
		if (options->idioms && options->idioms->explain)
			options->idioms->explain(site, &idiom);
		// What a call or a trap means says more than where it goes.
		enum x86_flow flow = steps[i].insn.flow;
		if (!idiom.len || (flow != X86_FLOW_CALL && flow != X86_FLOW_TRAP))
			phrase_add(&text, site);
		if (idiom.len) {
			begin_clause(&text);
			strbuf_add(&text, idiom.data);
		}
		add_incoming(site, options->abi, &unread, &text);
		add_outgoing(site, options->abi, &text);
		steps[i].explanation = text.len ? arena_strdup(texts, text.data) : NULL;
	}
	strbuf_deinit(&text);
	strbuf_deinit(&idiom);
}
