#include "lint/stack_use.h"

struct state {
	struct held_registers held;
	struct held saved_fp, saved_return;
};

struct visited {
	struct state before;
	uint8_t length; // 0 until it is decoded
	bool is_call, is_return, moves_sp;
};

struct tracer {
	const struct arch *arch;
	struct bytes code;
	uint64_t address;
	uint32_t *index; // for each byte: 1 + the index of the instruction that starts there, or 0
	VEC(struct visited) visited;
	VEC(uint32_t) pending; // offsets
	struct stack_use *use;
	bool meets_unknown_instruction;
};

// Only the first store of a caller's register counts. Memory is not followed any further.
static struct state execute(const struct arch *arch, const struct state *before,
			    const struct stack_effect *effect)
{
	struct stack_machine machine = {before->held, .word_size = arch->word_size};
	stack_machine_run(&machine, effect);
	struct state after = {machine.held, before->saved_fp, before->saved_return};
	for (size_t i = 0; i < machine.save_count; i++) {
		const struct stack_save *save = &machine.saves[i];
		struct held *place =
			save->value.value == REGISTER_FP ? &after.saved_fp : &after.saved_return;
		if (save->value.kind == HELD_CALLERS && place->kind != HELD_STACK)
			*place = save->address;
	}
	return after;
}

// True if `known` has changed.
static bool keep_if_equal(struct held *known, struct held other)
{
	if (!known->kind || held_equal(*known, other))
		return false;
	*known = (struct held){0};
	return true;
}

// Merges `state` into that at `address`. What two paths disagree on becomes unknown.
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
	struct state *known = &tracer->visited.items[tracer->index[offset] - 1].before;
	for (uint64_t left = known->held.registers.valid; left; left &= left - 1) {
		unsigned number = (unsigned)__builtin_ctzll(left);
		if (!held_equal(held_in(&known->held, number), held_in(&state->held, number))) {
			registers_forget(&known->held.registers, number);
			has_changed = true;
		}
	}
	has_changed |= keep_if_equal(&known->saved_fp, state->saved_fp);
	has_changed |= keep_if_equal(&known->saved_return, state->saved_return);
	if (has_changed)
		vec_push(&tracer->pending, (uint32_t)offset);
}

static void visit(struct tracer *tracer, uint32_t offset)
{
	struct stack_effect effect;
	struct bytes code = {tracer->code.data + offset, tracer->code.len - offset};
	bool is_known = tracer->arch->frames->stack_effect(code, tracer->address + offset, &effect);
	tracer->meets_unknown_instruction |= !is_known && effect.length;
	if (!is_known || effect.flow == FLOW_TRAP)
		return;
	struct visited *here = &tracer->visited.items[tracer->index[offset] - 1];
	here->length = effect.length;
	here->is_call = effect.flow == FLOW_CALL;
	here->is_return = effect.flow == FLOW_RETURN;
	here->moves_sp = here->is_return || stack_effect_writes(&effect, REGISTER_SP);
	tracer->use->moves_sp_by_register |= effect.moves_sp_by_register;
	struct state after = execute(tracer->arch, &here->before, &effect);
	uint64_t next = tracer->address + offset + effect.length;
	// A call or jump to the next instruction waits for its relocation.
	if (effect.has_target && !here->is_call && effect.target != next)
		flow_to(tracer, effect.target, &after);
	if (effect.flow != FLOW_JUMP && effect.flow != FLOW_RETURN)
		flow_to(tracer, next, &after);
}

// A large number may be an address, such as that of a frame which the JIT has made itself.
static struct held small_value(const struct visited *at, unsigned number)
{
	struct held held = held_in(&at->before.held, number);
	return held.value == (int32_t)held.value ? held : (struct held){0};
}

static void gather(const struct tracer *tracer, struct stack_use *use)
{
	bool has_calls = false;
	int64_t deepest = 0;
	vec_each (at, &tracer->visited) {
		struct held sp = small_value(at, REGISTER_SP);
		has_calls |= at->is_call;
		use->returns |= at->is_return && held_is_stack(sp, 0);
		if (sp.kind == HELD_STACK && at->length && !at->moves_sp)
			deepest = MIN(deepest, sp.value);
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
		struct stack_point point = {tracer->address + offset,
					    tracer->address + offset + at->length,
					    at->is_call,
					    small_value(at, REGISTER_SP),
					    small_value(at, REGISTER_FP),
					    at->before.saved_fp,
					    at->before.saved_return};
		use->end = MAX(use->end, point.next);
		if (has_calls
			    ? at->is_call
			    : held_is_stack(point.sp, deepest) && (!at->moves_sp || at->is_return))
			vec_push(&use->points, point);
	}
}

static struct held sp_after_prologue(const struct arch *arch, struct bytes code, uint64_t address)
{
	struct stack_machine machine;
	struct stack_effect effect;
	stack_machine_init_at_entry(&machine, arch);
	for (size_t at = 0;
	     arch->frames->stack_effect((struct bytes){code.data + at, code.len - at}, address + at,
					&effect) &&
	     effect.flow == FLOW_NEXT && (effect.op_count || !effect.writes);
	     at += effect.length)
		stack_machine_run(&machine, &effect);
	return held_in(&machine.held, REGISTER_SP);
}

void stack_use_trace(const struct arch *arch, struct bytes code, uint64_t address,
		     struct stack_use *ret)
{
	*ret = (struct stack_use){.word_size = (int)arch->word_size};
	// Zeros stand in for code that was not written, or not copied into the object.
	if (!code.len || code.len > STACK_USE_CODE_MAX ||
	    (!code.data[0] && !code.data[code.len > 1]))
		return;
	struct tracer tracer = {arch, code, address, xcalloc(code.len, sizeof(uint32_t)),
				.use = ret};
	struct stack_machine machine;
	stack_machine_init_at_entry(&machine, arch);
	struct state entry = {.held = machine.held};
	if (!arch->frames->has_link_register)
		entry.saved_return.kind = HELD_STACK;
	flow_to(&tracer, address, &entry);
	while (tracer.pending.len)
		visit(&tracer, vec_pop(&tracer.pending));
	gather(&tracer, ret);
	ret->prologue = arch->frames->known_prologue(code);
	ret->has_link_register = arch->frames->has_link_register;
	if (ret->has_link_register)
		ret->prologue_sp = sp_after_prologue(arch, code, address);
	free(tracer.index);
	vec_deinit(&tracer.visited);
	vec_deinit(&tracer.pending);
}

static bool points_at_record(const struct stack_use *use, const struct stack_point *point)
{
	return use->has_link_register ? point->fp.kind == HELD_STACK &&
						held_is_stack(point->saved_fp, point->fp.value)
				      : held_is_stack(point->fp, -use->word_size);
}

static bool has_frame_pointer(const struct stack_use *use, const struct stack_point *point)
{
	return use->prologue == PROLOGUE_SETS_FP &&
	       (!point->is_call || points_at_record(use, point));
}

bool stack_use_gdb_can_guess(const struct stack_use *use, const struct stack_point *point)
{
	if (use->prologue == PROLOGUE_SETS_FP)
		return has_frame_pointer(use, point);
	if (use->has_link_register)
		return use->prologue_sp.kind == HELD_STACK &&
		       held_is_stack(point->sp, use->prologue_sp.value);
	return held_is_stack(point->sp, use->prologue == PROLOGUE_SAVES_FP ? -use->word_size : 0);
}

// lldb follows pushes, and changes of sp by a constant, through the whole function.
bool stack_use_lldb_can_guess(const struct stack_use *use, const struct stack_point *point)
{
	return points_at_record(use, point) || has_frame_pointer(use, point) ||
	       (point->sp.kind == HELD_STACK && !use->moves_sp_by_register);
}
