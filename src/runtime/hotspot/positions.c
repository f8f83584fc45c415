// Turns an nmethod's scopes into positions and inlined calls.
//
// By default the JVM records scopes only for safepoints: calls, and the polls in loops. The
// scheduler mixes the instructions between them, so those get no line. But all of a loop belongs to
// the call, inlined or not, that the loop's poll belongs to, and that is where profiles need it.
#include "runtime/hotspot/nmethod.h"

enum { PATCHED_ENTRY_SIZE = 5, LOOP_SEARCH_STEPS_MAX = 1 << 24 };

// A call that was inlined, or at index 0 the method itself.
struct call {
	uint32_t depth;
	int32_t outermost_bci; // where the method itself makes the call that leads to it
};

struct builder {
	struct jvm *jvm;
	const struct nmethod *nmethod;
	struct method_info *out;
	VEC(struct call) calls;
	struct bytemap call_numbers;
	struct map known; // by scope: its index in `known_positions`
	VEC(struct code_position) known_positions;
	struct code_position *positions; // one for each instruction
};

static const struct code_position nowhere = {.il_offset = IL_UNMAPPED};

static const struct source_file *file_of(const struct java_method *method)
{
	return method->class->file.path ? &method->class->file : NULL;
}

static uint32_t number_call(struct builder *b, const struct code_position *site, int32_t bci,
			    const struct java_method *callee)
{
	const uint64_t key[] = {site->inlinee, (uint32_t)bci, callee->address};
	union map_value *number = &bytemap_insert(&b->call_numbers, key, sizeof(key), NULL)->value;
	if (number->number)
		return (uint32_t)number->number;
	struct call call = {b->calls.items[site->inlinee].depth + 1, site->il_offset};
	vec_push(&b->calls, call);
	struct inlinees *inlinees = &b->out->inlinees;
	vec_push(inlinees,
		 (struct inlinee){.name = arena_strdup(&inlinees->texts, callee->full_name),
				  .module = arena_strdup(&inlinees->texts, callee->class->module),
				  .file = site->file,
				  .line = site->line,
				  .caller = site->inlinee});
	number->number = inlinees->len;
	return (uint32_t)inlinees->len;
}

// False if the scope or one of its callers cannot be read.
static bool position_of(struct builder *b, uint32_t at, unsigned depth, struct code_position *ret)
{
	const union map_value *known = map_find(&b->known, at);
	if (known) {
		*ret = b->known_positions.items[known->number];
		return true;
	}
	struct scope scope, caller;
	struct code_position site;
	if (depth > INLINING_DEPTH_MAX || !nmethod_scope(b->jvm, b->nmethod, at, &scope) ||
	    (scope.caller && (!position_of(b, scope.caller, depth + 1, &site) ||
			      !nmethod_scope(b->jvm, b->nmethod, scope.caller, &caller))))
		return false;
	*ret = (struct code_position){
		.il_offset = scope.caller    ? site.il_offset
			     : scope.bci < 0 ? IL_PROLOGUE
					     : scope.bci,
		.file = file_of(scope.method),
		.line = java_method_line(b->jvm, scope.method, (uint32_t)MAX(scope.bci, 0)),
		.inlinee = scope.caller ? number_call(b, &site, caller.bci, scope.method) : 0,
	};
	map_insert(&b->known, at, NULL)->number = b->known_positions.len;
	vec_push(&b->known_positions, *ret);
	return true;
}

struct edge {
	uint32_t to, next;
};

// The ways from each instruction to the next ones, or back.
struct edges {
	uint32_t *first; // for each instruction; an index into the list, or 0
	VEC(struct edge) list;
	uint32_t *reached_from; // for each instruction, the last poll whose search came there
};

static void add_edge(struct edges *edges, size_t from, size_t to)
{
	vec_push(&edges->list, (struct edge){(uint32_t)to, edges->first[from]});
	edges->first[from] = (uint32_t)edges->list.len - 1;
}

static void find_edges(const struct nmethod *nmethod, struct edges both[2])
{
	size_t count = nmethod->insns.len;
	for (int i = 0; i < 2; i++) {
		both[i] = (struct edges){.first = xcalloc(count, sizeof(uint32_t)),
					 .reached_from = xcalloc(count, sizeof(uint32_t))};
		vec_push(&both[i].list, (struct edge){0});
	}
	for (size_t i = 0; i < count; i++) {
		const struct insn *insn = &nmethod->insns.items[i].insn;
		uint64_t address;
		const struct nmethod_insn *target =
			insn->flow != FLOW_CALL && insn_branch_target(insn, &address)
				? nmethod_insn_at(nmethod, address)
				: NULL;
		if (target) {
			add_edge(&both[0], i, (size_t)(target - nmethod->insns.items));
			add_edge(&both[1], (size_t)(target - nmethod->insns.items), i);
		}
		// A call of the runtime may be that of a trap, which does not come back.
		bool goes_on = insn->flow == FLOW_CALL
				       ? !nmethod->insns.items[i].is_safepoint ||
						 !insn_is_relocated(&nmethod->insns.items[i],
								    RELOCATION_RUNTIME_CALL)
				       : insn_falls_through(insn);
		if (goes_on && i + 1 < count) {
			add_edge(&both[0], i, i + 1);
			add_edge(&both[1], i + 1, i);
		}
	}
}

static bool is_within(const struct builder *b, uint32_t call, uint32_t outer)
{
	while (call > outer)
		call = b->out->inlinees.items[call - 1].caller;
	return call == outer;
}

// Marks all that leads from the poll, or to it, without a safepoint outside of the poll's call.
static void search_from(const struct builder *b, struct edges *edges, uint32_t poll)
{
	VEC(uint32_t) open = {0};
	vec_push(&open, poll);
	while (open.len) {
		uint32_t at = vec_pop(&open);
		for (uint32_t i = edges->first[at]; i; i = edges->list.items[i].next) {
			uint32_t to = edges->list.items[i].to;
			if (edges->reached_from[to] == poll ||
			    (b->nmethod->insns.items[to].is_safepoint &&
			     !is_within(b, b->positions[to].inlinee, b->positions[poll].inlinee)))
				continue;
			edges->reached_from[to] = poll;
			vec_push(&open, to);
		}
	}
	vec_deinit(&open);
}

static void place_loops(struct builder *b)
{
	const struct nmethod *nmethod = b->nmethod;
	struct edges both[2];
	find_edges(nmethod, both);
	size_t steps = 0;
	for (uint32_t poll = 1; poll < nmethod->insns.len && steps < LOOP_SEARCH_STEPS_MAX;
	     poll++) {
		uint32_t number = b->positions[poll].inlinee;
		if (!number || !insn_is_relocated(&nmethod->insns.items[poll], RELOCATION_POLL))
			continue;
		search_from(b, &both[0], poll);
		search_from(b, &both[1], poll);
		const struct call *call = &b->calls.items[number];
		for (size_t i = 0; i < nmethod->insns.len; i++, steps++)
			if (both[0].reached_from[i] == poll && both[1].reached_from[i] == poll &&
			    !nmethod->insns.items[i].scope &&
			    b->calls.items[b->positions[i].inlinee].depth < call->depth)
				b->positions[i] = (struct code_position){
					.il_offset = call->outermost_bci, .inlinee = number};
	}
	for (int i = 0; i < 2; i++) {
		free(both[i].first);
		free(both[i].reached_from);
		vec_deinit(&both[i].list);
	}
}

static bool is_same_place(const struct code_position *a, const struct code_position *b)
{
	return a->il_offset == b->il_offset && a->file == b->file && a->line == b->line &&
	       a->inlinee == b->inlinee;
}

void nmethod_add_positions(struct jvm *jvm, const struct nmethod *nmethod, struct method_info *out)
{
	struct builder b = {.jvm = jvm, .nmethod = nmethod, .out = out};
	vec_push(&b.calls, (struct call){0});
	b.positions = xcalloc(nmethod->insns.len + 1, sizeof(*b.positions));
	uint64_t prologue_end = blob_frame_complete(jvm, &nmethod->blob);
	// Code for on-stack replacement does not start where the method does.
	bool is_osr = (int32_t)jvm_u32(jvm, nmethod->blob.address, nmethod_entry_bci) >= 0;
	struct code_position prologue = {
		.il_offset = IL_PROLOGUE,
		.file = file_of(nmethod->method),
		.line = java_method_line(jvm, nmethod->method, 0),
	};
	for (size_t i = 0; i < nmethod->insns.len; i++) {
		const struct nmethod_insn *insn = &nmethod->insns.items[i];
		// The JVM writes over the entry itself, so no breakpoint on a line must be put
		// there.
		if (insn->insn.address < nmethod->verified_entry + PATCHED_ENTRY_SIZE &&
		    !insn->is_safepoint)
			b.positions[i] = (struct code_position){.il_offset = IL_PROLOGUE};
		else if (insn->insn.address < prologue_end && !insn->is_safepoint && !is_osr)
			b.positions[i] = prologue;
		else if (!insn->scope || !position_of(&b, insn->scope, 0, &b.positions[i]))
			b.positions[i] = nowhere;
	}
	if (!nmethod->has_all_scopes && out->inlinees.len)
		place_loops(&b);
	for (size_t i = 0; i < nmethod->insns.len; i++) {
		b.positions[i].offset =
			(uint32_t)(nmethod->insns.items[i].insn.address - nmethod->blob.code);
		if (!i || !is_same_place(&b.positions[i], &b.positions[i - 1]))
			vec_push(&out->positions, b.positions[i]);
	}
	free(b.positions);
	vec_deinit(&b.calls);
	vec_deinit(&b.known_positions);
	map_deinit(&b.known);
	bytemap_deinit(&b.call_numbers);
}
