#include "explain/explain.h"

#include <ctype.h>

#include "explain/phrase.h"

// How far a value is followed from where it is set to the call that takes it.
enum { ARGUMENT_DISTANCE_MAX = 24 };

// False if the register at `index` holds no argument.
static bool holds_argument(const struct argument_registers *arguments, unsigned index)
{
	return !arguments || (arguments->roles[index] != ARGUMENT_UNUSED &&
			      !memchr(arguments->roles, ARGUMENT_END, index + 1));
}

// `arguments` may be NULL.
static void add_role(const struct explain_options *options,
		     const struct argument_registers *arguments, unsigned index, struct strbuf *out)
{
	const char *roles = arguments && index < strlen(arguments->roles) ? arguments->roles : NULL;
	int role = roles ? roles[index] : 0;
	if (role == ARGUMENT_THIS)
		strbuf_add(out, "this");
	else if (role == ARGUMENT_RETURN_BUFFER)
		strbuf_add(out, "the return buffer");
	else if (role == ARGUMENT_GENERIC_CONTEXT)
		strbuf_add(out, "the generic context");
	else if (role == ARGUMENT_CONTINUED && index && isdigit((uint8_t)roles[index - 1]))
		strbuf_printf(out, "the rest of argument %c", roles[index - 1]);
	else if (role > 0 && isdigit(role))
		strbuf_printf(out, "argument %c", role);
	else if (options->numbers_registers)
		strbuf_printf(out, "argument register %u", index + 1);
	else
		strbuf_printf(out, "%sargument %u",
			      options->convention->is_positional ? "" : "integer ", index + 1);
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
		if (!(reads >> gpr & 1) || !holds_argument(&options->incoming, i))
			continue;
		begin_clause(out);
		phrase_add_register(out, x86_gpr_register(gpr, 8), site.lisp_names);
		strbuf_add(out, " is ");
		add_role(options, &options->incoming, i, out);
	}
	*unread &= ~(reads | (unsigned)insn->writes);
	if (insn->flow != X86_FLOW_NEXT && insn->flow != X86_FLOW_CONDITIONAL)
		*unread = 0;
}

// A call may destroy these registers, so a value that nothing else reads is there for the call.
// NULL if there is no such call.
static const struct code_step *call_that_takes(struct idiom_site site, enum x86_gpr gpr)
{
	for (int distance = 1; distance <= ARGUMENT_DISTANCE_MAX; distance++) {
		const struct code_step *next = idiom_move(site, distance).step;
		const struct x86_insn *insn = &next->insn;
		if (!insn->mnemonic || (registers_needed(insn) | insn->writes) >> gpr & 1)
			return NULL;
		if (insn->flow != X86_FLOW_NEXT)
			return insn->flow == X86_FLOW_CALL ? next : NULL;
	}
	return NULL;
}

static void add_outgoing(struct idiom_site site, const struct explain_options *options,
			 struct strbuf *out)
{
	const struct calling_convention *convention = options->convention;
	const struct x86_operand *destination = &site.step->insn.operands[0];
	enum x86_gpr gpr = x86_gpr_of(destination->reg);
	for (unsigned i = 0; destination->is_written && i < convention->register_count; i++) {
		const struct code_step *call =
			convention->registers[i] == gpr ? call_that_takes(site, gpr) : NULL;
		if (call && holds_argument(call->callee_arguments, i)) {
			begin_clause(out);
			add_role(options, call->callee_arguments, i, out);
			strbuf_add(out, " of the call");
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
