#include "arch/explain.h"

#include <ctype.h>

// How far a value is followed from where it is set to the call that takes it.
enum { ARGUMENT_DISTANCE_MAX = 24, STACK_ARGUMENTS_MAX = 1 << 16 };

// False if the register at `index` holds no argument.
static bool holds_argument(const struct argument_registers *arguments, unsigned index)
{
	index = MIN(index, ARGUMENT_REGISTERS_MAX);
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
	else if (options->convention->stack_word)
		strbuf_printf(out, "word %u of the arguments", index + 1);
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
			 gpr_set *unread, struct strbuf *out)
{
	const struct calling_convention *convention = options->convention;
	const struct insn *insn = &site.step->insn;
	if (site.step->is_join && site.step != site.first)
		*unread = 0;
	// A push may only make room.
	gpr_set reads = insn->operation == OPERATION_PUSH
				? 0
				: options->isa->registers_needed(insn) & *unread;
	for (unsigned i = 0; reads && i < convention->register_count; i++) {
		int gpr = convention->registers[i];
		if (!gpr_set_has(reads, gpr) || !holds_argument(&options->incoming, i))
			continue;
		begin_clause(out);
		options->syntax->print_gpr(out, gpr);
		strbuf_add(out, " is ");
		add_role(options, &options->incoming, i, out);
	}
	*unread &= ~(reads | insn->writes);
	if (!insn_falls_through(insn))
		*unread = 0;
}

// A call may destroy these registers, so a value that nothing else reads is there for the call.
// NULL if there is no such call.
static const struct code_step *call_that_takes(const struct isa *isa, struct idiom_site site,
					       int gpr)
{
	for (int distance = 1; distance <= ARGUMENT_DISTANCE_MAX; distance++) {
		const struct code_step *next = idiom_move(site, distance).step;
		const struct insn *insn = &next->insn;
		if (!insn->mnemonic || gpr_set_has(isa->registers_needed(insn) | insn->writes, gpr))
			return NULL;
		if (insn->flow != FLOW_NEXT)
			return insn->flow == FLOW_CALL ? next : NULL;
	}
	return NULL;
}

static void add_outgoing(struct idiom_site site, const struct explain_options *options,
			 struct strbuf *out)
{
	const struct calling_convention *convention = options->convention;
	const struct insn_operand *destination = &site.step->insn.operands[0];
	int gpr = options->isa->gpr_of(destination->reg);
	for (unsigned i = 0; destination->is_written && i < convention->register_count; i++) {
		const struct code_step *call = convention->registers[i] == gpr
						       ? call_that_takes(options->isa, site, gpr)
						       : NULL;
		if (call && holds_argument(call->callee_arguments, i)) {
			begin_clause(out);
			add_role(options, call->callee_arguments, i, out);
			strbuf_add(out, " of the call");
		}
	}
}

// The number of the word at `offset`, where the first is at `first`; -1 if it is no whole one.
static int word_at(const struct explain_options *options, const struct insn_operand *memory,
		   int base, int64_t first)
{
	int64_t word = options->convention->stack_word, offset = memory->value - first;
	return memory->kind == INSN_MEMORY && options->isa->whole_gpr_of(memory->base) == base &&
			       !memory->index && offset >= 0 && offset < STACK_ARGUMENTS_MAX &&
			       offset % word == 0
		       ? (int)(offset / word)
		       : -1;
}

// `base` is the register from which the arguments can be reached there, or NO_GPR.
static void add_incoming_word(struct idiom_site site, const struct explain_options *options,
			      int base, struct strbuf *out)
{
	const struct insn *insn = &site.step->insn;
	int memory = insn_find_operand(insn, INSN_MEMORY);
	int64_t words_below = base == options->isa->frame_pointer ? 2 : 1;
	int index = memory < 0 || base == NO_GPR
			    ? -1
			    : word_at(options, &insn->operands[memory], base,
				      words_below * options->convention->stack_word);
	if (index < 0 || !holds_argument(&options->incoming, (unsigned)index))
		return;
	begin_clause(out);
	strbuf_add(out, insn->operands[memory].is_written ? "overwrites " : "uses ");
	add_role(options, &options->incoming, (unsigned)index, out);
}

// Only a known runtime's code is sure to keep nothing else at the top of its frame.
static void add_outgoing_word(struct idiom_site site, const struct explain_options *options,
			      struct strbuf *out)
{
	const struct insn_operand *to = &site.step->insn.operands[0];
	int index = options->idioms && to->is_written
			    ? word_at(options, to, options->isa->stack_pointer, 0)
			    : -1;
	for (int distance = 1; index >= 0 && distance <= ARGUMENT_DISTANCE_MAX; distance++) {
		const struct code_step *next = idiom_move(site, distance).step;
		if (next->insn.flow == FLOW_CALL &&
		    holds_argument(next->callee_arguments, (unsigned)index)) {
			begin_clause(out);
			add_role(options, next->callee_arguments, (unsigned)index, out);
			strbuf_add(out, " of the call");
		}
		if (!next->insn.mnemonic || next->insn.flow != FLOW_NEXT ||
		    gpr_set_has(next->insn.writes, options->isa->stack_pointer) ||
		    word_at(options, &next->insn.operands[0], options->isa->stack_pointer, 0) ==
			    index)
			break;
	}
}

// The stack pointer leads to the arguments until it moves, and then a frame pointer does.
static int base_after(struct idiom_site site, const struct isa *isa, int base)
{
	const struct insn *insn = &site.step->insn;
	if (site.step == site.first + 1 && isa_sets_up_frame(isa, &site.first->insn, insn))
		return isa->frame_pointer;
	return base == isa->stack_pointer &&
			       (gpr_set_has(insn->writes, base) || !insn_falls_through(insn))
		       ? NO_GPR
		       : base;
}

void explain_steps(struct code_step *steps, size_t count, const struct explain_options *options,
		   struct arena *texts)
{
	struct strbuf text = {0}, idiom = {0};
	int base = options->starts_function ? options->isa->stack_pointer : NO_GPR;
	gpr_set unread = options->starts_function ? UINT64_MAX : 0;
	for (size_t i = 0; i < count; i++) {
		struct idiom_site site = {steps, &steps[i], steps + count, options->syntax};
		strbuf_truncate(&text, 0);
		strbuf_truncate(&idiom, 0);
		if (options->idioms && options->idioms->explain)
			options->idioms->explain(site, &idiom);
		// What a call or a trap means says more than where it goes.
		enum insn_flow flow = steps[i].insn.flow;
		if (!idiom.len || (flow != FLOW_CALL && flow != FLOW_TRAP))
			options->isa->add_phrase(&text, site);
		if (idiom.len) {
			begin_clause(&text);
			strbuf_add(&text, idiom.data);
		}
		add_incoming(site, options, &unread, &text);
		add_outgoing(site, options, &text);
		if (options->convention->stack_word && options->starts_function) {
			add_incoming_word(site, options, base, &text);
			add_outgoing_word(site, options, &text);
			base = base_after(site, options->isa, base);
		}
		steps[i].explanation = text.len ? arena_strdup(texts, text.data) : NULL;
	}
	strbuf_deinit(&text);
	strbuf_deinit(&idiom);
}
