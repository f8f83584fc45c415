#include "explain/explain.h"

#include "explain/phrase.h"

// How far a value is followed from where it is set to the call that takes it.
enum { ARGUMENT_DISTANCE_MAX = 24 };

static const char *argument_noun(const struct explain_options *options)
{
	if (options->numbers_registers)
		return "argument register";
	return options->convention->is_positional ? "argument" : "integer argument";
}

static void begin_clause(struct strbuf *out)
{
	if (out->len)
		strbuf_add(out, "; ");
}

// `unread` has the registers that still hold what the caller put there, and were not spoken of.
static void add_incoming(struct idiom_site site, const struct explain_options *options,
			 unsigned *unread, struct strbuf *out)
{
	const struct calling_convention *convention = options->convention;
	const struct x86_insn *insn = &site.step->insn;
	if (site.step->is_join && site.step != site.first)
		*unread = 0;
	// A push may only make room.
	unsigned reads =
		insn->mnemonic == ZYDIS_MNEMONIC_PUSH ? 0 : registers_needed(insn) & *unread;
	for (unsigned i = 0; reads && i < convention->register_count; i++) {
		enum x86_gpr gpr = convention->registers[i];
		const char *holds = options->incoming[i];
		if (!(reads >> gpr & 1) || (holds && !*holds))
			continue;
		begin_clause(out);
		phrase_add_register(out, x86_gpr_register(gpr, 8), site.lisp_names);
		if (holds)
			strbuf_printf(out, " is %s", holds);
		else
			strbuf_printf(out, " is %s %u", argument_noun(options), i + 1);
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

static void add_outgoing(struct idiom_site site, const struct explain_options *options,
			 struct strbuf *out)
{
	const struct calling_convention *convention = options->convention;
	const struct x86_operand *destination = &site.step->insn.operands[0];
	enum x86_gpr gpr = x86_gpr_of(destination->reg);
	for (unsigned i = 0; destination->is_written && i < convention->register_count; i++) {
		if (convention->registers[i] == gpr && is_only_for_call(site, gpr)) {
			begin_clause(out);
			strbuf_printf(out, "%s %u of the call", argument_noun(options), i + 1);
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
		add_incoming(site, options, &unread, &text);
		add_outgoing(site, options, &text);
		steps[i].explanation = text.len ? arena_strdup(texts, text.data) : NULL;
	}
	strbuf_deinit(&text);
	strbuf_deinit(&idiom);
}
