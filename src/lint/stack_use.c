#include "lint/stack_use.h"

#include "arch/x86/insn.h"

enum { SAVED_RBP = X86_GPR_COUNT, HELD_COUNT, WORD = 8 };

struct state {
	struct held held[HELD_COUNT];
};

struct visited {
	struct state before;
	uint8_t length; // 0 until it is decoded
	bool is_call, is_return, moves_rsp;
};

struct tracer {
	struct bytes code;
	uint64_t address;
	uint32_t *index; // for each byte: 1 + the index of the instruction that starts there, or 0
	VEC(struct visited) visited;
	VEC(uint32_t) pending; // offsets
	struct stack_use *use;
	bool meets_unknown_instruction;
};

static struct held plus(struct held held, int64_t amount)
{
	int32_t sum;
	if (held.kind < HELD_NUMBER || __builtin_add_overflow(held.offset, amount, &sum))
		return (struct held){0};
	return (struct held){held.kind, sum};
}

static enum x86_gpr whole_register(const struct x86_operand *operand)
{
	return operand->kind == X86_REGISTER && operand->size == WORD ? x86_gpr_of(operand->reg)
								      : X86_NO_GPR;
}

static struct held value_of(const struct state *state, const struct x86_operand *operand)
{
	if (operand->kind == X86_IMMEDIATE)
		return plus((struct held){HELD_NUMBER, 0}, operand->value);
	enum x86_gpr gpr = whole_register(operand);
	return gpr == X86_NO_GPR ? (struct held){0} : plus(state->held[gpr], 0);
}

static struct held address_of(const struct state *state, const struct x86_operand *operand)
{
	enum x86_gpr base = x86_gpr_of(operand->base);
	if (operand->kind != X86_MEMORY || base == X86_NO_GPR ||
	    operand->index != ZYDIS_REGISTER_NONE)
		return (struct held){0};
	return plus(state->held[base], operand->value);
}

// What the instruction leaves in its first operand.
static struct held result_of(const struct state *state, const struct x86_insn *insn)
{
	const struct x86_operand *to = &insn->operands[0];
	struct held from = value_of(state, &insn->operands[1]);
	bool is_number = from.kind == HELD_NUMBER;
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_MOV:
		return to->size == WORD || (to->size == 4 && is_number) ? from : (struct held){0};
	case ZYDIS_MNEMONIC_LEA:
		return to->size == WORD ? address_of(state, &insn->operands[1]) : (struct held){0};
	case ZYDIS_MNEMONIC_ADD:
		return is_number ? plus(value_of(state, to), from.offset) : (struct held){0};
	case ZYDIS_MNEMONIC_SUB:
		return is_number ? plus(value_of(state, to), -(int64_t)from.offset)
				 : (struct held){0};
	default:
		return (struct held){0};
	}
}

static void store(struct state *after, const struct state *before, const struct x86_operand *what,
		  struct held where)
{
	if (whole_register(what) == X86_RBP && before->held[X86_RBP].kind == HELD_CALLERS &&
	    before->held[SAVED_RBP].kind != HELD_STACK)
		after->held[SAVED_RBP] = where;
}

static struct state execute(const struct state *before, const struct x86_insn *insn)
{
	struct state after = *before;
	struct held rsp = before->held[X86_RSP];
	// A JIT's own convention may keep no register but these two.
	unsigned lost = insn->flow == X86_FLOW_CALL ? ~(1U << X86_RSP | 1U << X86_RBP)
						    : (unsigned)insn->writes;
	for (int gpr = 0; gpr < X86_GPR_COUNT; gpr++)
		if (lost >> gpr & 1)
			after.held[gpr] = (struct held){0};

	const struct x86_operand *first = &insn->operands[0];
	enum x86_gpr written = first->kind == X86_REGISTER && first->is_written
				       ? x86_gpr_of(first->reg)
				       : X86_NO_GPR;
	if (written != X86_NO_GPR)
		after.held[written] = result_of(before, insn);
	if (insn->mnemonic == ZYDIS_MNEMONIC_PUSH || insn->mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
		after.held[X86_RSP] = plus(rsp, -(int64_t)insn->operand_size);
		store(&after, before, first, after.held[X86_RSP]);
	} else if (insn->mnemonic == ZYDIS_MNEMONIC_POP || insn->mnemonic == ZYDIS_MNEMONIC_POPFQ) {
		if (written != X86_RSP)
			after.held[X86_RSP] = plus(rsp, insn->operand_size);
	} else if (insn->mnemonic == ZYDIS_MNEMONIC_LEAVE) {
		after.held[X86_RSP] = plus(before->held[X86_RBP], WORD);
	} else if (insn->mnemonic == ZYDIS_MNEMONIC_MOV && first->kind == X86_MEMORY) {
		store(&after, before, &insn->operands[1], address_of(before, first));
	}
	return after;
}

// Where ways meet, what they disagree on is unknown.
static void flow_to(struct tracer *tracer, uint64_t address, const struct state *state)
{
	uint64_t offset = address - tracer->address;
	if (offset >= tracer->code.len)
		return;
	bool has_changed = !tracer->index[offset];
	if (has_changed) {
		vec_push(&tracer->visited, (struct visited){.before = *state});
		tracer->index[offset] = (uint32_t)tracer->visited.len;
	}
	struct held *known = tracer->visited.items[tracer->index[offset] - 1].before.held;
	for (int i = 0; i < HELD_COUNT; i++) {
		if (known[i].kind && (known[i].kind != state->held[i].kind ||
				      known[i].offset != state->held[i].offset)) {
			known[i] = (struct held){0};
			has_changed = true;
		}
	}
	if (has_changed)
		vec_push(&tracer->pending, (uint32_t)offset);
}

static void visit(struct tracer *tracer, uint32_t offset)
{
	struct x86_insn insn;
	bool is_decoded = x86_decode(tracer->code.data + offset, tracer->code.len - offset,
				     tracer->address + offset, &insn);
	tracer->meets_unknown_instruction |= x86_is_unknown(&insn);
	if (!is_decoded || insn.flow == X86_FLOW_TRAP)
		return;
	struct visited *here = &tracer->visited.items[tracer->index[offset] - 1];
	here->length = insn.length;
	here->is_call = insn.flow == X86_FLOW_CALL;
	here->is_return = insn.flow == X86_FLOW_RETURN;
	here->moves_rsp = !here->is_call && x86_writes(&insn, X86_RSP);
	tracer->use->moves_rsp_by_register |= whole_register(&insn.operands[0]) == X86_RSP &&
					      here->moves_rsp &&
					      insn.operands[1].kind == X86_REGISTER;
	struct state after = execute(&here->before, &insn);
	uint64_t next = insn.address + insn.length;
	uint64_t target;
	bool is_direct = x86_branch_target(&insn, &target);
	// A call or jump to the next instruction waits for its relocation.
	if (is_direct && !here->is_call && target != next)
		flow_to(tracer, target, &after);
	if (insn.flow != X86_FLOW_JUMP && insn.flow != X86_FLOW_RETURN)
		flow_to(tracer, next, &after);
}

static void gather(const struct tracer *tracer, struct stack_use *use)
{
	bool has_calls = false;
	int32_t deepest = 0;
	vec_each (at, &tracer->visited) {
		struct held rsp = at->before.held[X86_RSP];
		has_calls |= at->is_call;
		use->returns |= at->is_return && held_is_stack(rsp, 0);
		if (rsp.kind == HELD_STACK && at->length && !at->moves_rsp)
			deepest = MIN(deepest, rsp.offset);
	}
	// It may make calls further on, so what was seen does not show that it is a leaf.
	if (!has_calls && tracer->meets_unknown_instruction)
		return;
	for (size_t offset = 0; offset < tracer->code.len; offset++) {
		const struct visited *at =
			tracer->index[offset] ? &tracer->visited.items[tracer->index[offset] - 1]
					      : NULL;
		if (!at || !at->length)
			continue;
		const struct held *held = at->before.held;
		struct stack_point point = {tracer->address + offset,
					    tracer->address + offset + at->length,
					    at->is_call,
					    held[X86_RSP],
					    held[X86_RBP],
					    held[SAVED_RBP]};
		use->end = MAX(use->end, point.next);
		if (has_calls ? at->is_call
			      : held_is_stack(point.rsp, deepest) &&
					(!at->moves_rsp || at->is_return))
			vec_push(&use->points, point);
	}
}

static bool skip(struct reader *code, const char *bytes)
{
	size_t len = strlen(bytes);
	return reader_left(code) >= len && memcmp(code->data + code->pos, bytes, len) == 0 &&
	       reader_take(code, len);
}

// As amd64_analyze_prologue() of gdb 13 does.
static void match_prologue(struct bytes bytes, struct stack_use *use)
{
	struct reader code = reader_of(bytes.data, bytes.len);
	skip(&code, "\xf3\x0f\x1e\xfa"); // endbr64
	use->pushes_rbp_first = skip(&code, "\x55");
	use->sets_frame_pointer = use->pushes_rbp_first &&
				  (skip(&code, "\x48\x89\xe5") || skip(&code, "\x48\x8b\xec"));
}

void stack_use_trace(struct bytes code, uint64_t address, struct stack_use *ret)
{
	*ret = (struct stack_use){0};
	// Zeros stand in for code that was not written, or not copied into the object.
	if (!code.len || code.len > STACK_USE_CODE_MAX ||
	    (!code.data[0] && !code.data[code.len > 1]))
		return;
	struct tracer tracer = {code, address, xcalloc(code.len, sizeof(uint32_t)), .use = ret};
	struct state entry = {0};
	entry.held[X86_RSP].kind = HELD_STACK;
	entry.held[X86_RBP].kind = HELD_CALLERS;
	flow_to(&tracer, address, &entry);
	while (tracer.pending.len)
		visit(&tracer, vec_pop(&tracer.pending));
	gather(&tracer, ret);
	match_prologue(code, ret);
	free(tracer.index);
	vec_deinit(&tracer.visited);
	vec_deinit(&tracer.pending);
}

static bool has_frame_pointer(const struct stack_use *use, const struct stack_point *point)
{
	return use->sets_frame_pointer && (!point->is_call || held_is_stack(point->rbp, -WORD));
}

bool stack_use_gdb_can_guess(const struct stack_use *use, const struct stack_point *point)
{
	if (use->sets_frame_pointer)
		return has_frame_pointer(use, point);
	return held_is_stack(point->rsp, use->pushes_rbp_first ? -WORD : 0);
}

// lldb follows pushes, and changes of rsp by a constant, through the whole function.
bool stack_use_lldb_can_guess(const struct stack_use *use, const struct stack_point *point)
{
	return held_is_stack(point->rbp, -WORD) || has_frame_pointer(use, point) ||
	       (point->rsp.kind == HELD_STACK && !use->moves_rsp_by_register);
}
