// Runs the blocks until the state at each entry has settled, then records the findings.
#include "base/text.h"
#include "verify/steps.h"

enum {
	// Work is counted in instructions and merged values. Real code needs a few per instruction.
	FUEL_PER_STEP = 256,
	FUEL_BASE = 1 << 20,
	SAVED_VALUES_MAX = 4 << 20,
	RESTARTS_MAX = 8,
};

// Taking the earliest block first settles most bodies in one pass.
static void enqueue(struct checker *c, struct block *block)
{
	if (block->queued)
		return;
	block->queued = true;
	uint32_t index = (uint32_t)(block - c->blocks.items);
	size_t at = c->queue.len;
	vec_push(&c->queue, index);
	for (; at > 0 && c->queue.items[(at - 1) / 2] > index; at = (at - 1) / 2)
		c->queue.items[at] = c->queue.items[(at - 1) / 2];
	c->queue.items[at] = index;
}

static struct block *dequeue(struct checker *c)
{
	uint32_t *heap = c->queue.items;
	struct block *block = &c->blocks.items[heap[0]];
	uint32_t last = vec_pop(&c->queue);
	size_t at = 0;
	for (size_t child = 1; child < c->queue.len; at = child, child = 2 * at + 1) {
		child += child + 1 < c->queue.len && heap[child + 1] < heap[child];
		if (heap[child] >= last)
			break;
		heap[at] = heap[child];
	}
	heap[at] = last;
	block->queued = false;
	return block;
}

static const char *count_text(struct checker *c, size_t count)
{
	return count ? text_of(c, "%zu value%s", count, text_plural(count)) : "none";
}

// A finding about a join is recorded while the paths are merged, since only then are both states at
// hand. A detour saves the checker's position meanwhile.
struct detour {
	uint32_t step;
	bool recording;
};

static struct detour go_to_join(struct checker *c, const struct block *join)
{
	struct detour detour = {c->step, c->recording};
	c->step = join->first;
	c->recording = true;
	return detour;
}

static void come_back(struct checker *c, struct detour detour)
{
	c->step = detour.step;
	c->recording = detour.recording;
}

static void report_depths(struct checker *c, struct block *join, const struct state *state)
{
	struct detour detour = go_to_join(c, join);
	const struct state *deeper = state->depth > join->entry.depth ? state : &join->entry;
	uint32_t other = MIN(state->depth, join->entry.depth);
	if (!join->entry.depth_in_doubt && trips(c, RULE_JOIN_DEPTH)) {
		struct finding *finding =
			report(c, RULE_JOIN_DEPTH, &deeper->stack[deeper->depth - 1],
			       "paths meet with %s on the stack on one, and %s on another",
			       count_text(c, deeper->depth), count_text(c, other));
		finding_show(c, finding, c->step, "the paths meet here");
		finding_show(c, finding, join->reached_from,
			     text_of(c, "arrives with %s", count_text(c, join->entry.depth)));
		finding_show(c, finding, detour.step,
			     text_of(c, "arrives with %s", count_text(c, state->depth)));
	}
	come_back(c, detour);
	join->conflicted = true;
	c->must_restart |= !join->queued;
}

static void report_unmerged(struct checker *c, const struct block *join, enum merge_result result,
			    const struct value *first, const struct value *second)
{
	bool pointers = first->kind == VALUE_BYREF || second->kind == VALUE_BYREF;
	enum rule rule = result == NOT_MERGED ? RULE_JOIN_TYPE
			 : pointers	      ? RULE_POINTER_TYPE
					      : RULE_GENERIC_AS_OBJECT;
	struct detour detour = go_to_join(c, join);
	if (is_new_cause(c, rule, join->first) && trips(c, rule)) {
		struct finding *finding =
			report(c, rule, second, "paths meet with %s on one and %s on another",
			       a_value(c, first), a_value(c, second));
		finding->expected = value_text(c, first);
		finding_show_value(c, finding, first);
		finding_show(c, finding, c->step, "the paths meet here");
	}
	come_back(c, detour);
}

static bool merge_stack(struct checker *c, struct block *join, const struct state *state)
{
	bool changed = false;
	for (uint32_t i = 0; i < state->depth; i++) {
		struct value *value = &join->entry.stack[i], old = *value;
		enum merge_result result = value_merge(c->method, value, &state->stack[i]);
		if (result != MERGED)
			report_unmerged(c, join, result, &old, &state->stack[i]);
		changed |= value->kind != old.kind || value->type != old.type ||
			   value->flags != old.flags || value->origin.places != old.origin.places ||
			   value->origin.root != old.origin.root;
	}
	if (c->context->doubt) {
		struct detour detour = go_to_join(c, join);
		report_doubt(c);
		come_back(c, detour);
	}
	return changed;
}

static void *save(struct checker *c, const void *items, size_t count, size_t size)
{
	return count ? memcpy(arena_alloc(&c->arena, count, size), items, count * size) : NULL;
}

static void reach(struct checker *c, struct block *block, const struct state *state)
{
	c->fuel -= 1 + state->depth;
	if (block->conflicted || c->fuel < 0)
		return;
	if (!block->reached) {
		c->saved_values += state->depth;
		if (c->saved_values > SAVED_VALUES_MAX)
			c->fuel = -1;
		block->reached = true;
		block->reached_from = c->step;
		block->entry = *state;
		block->entry.stack = save(c, state->stack, state->depth, sizeof(struct value));
		block->entry.cells = save(c, state->cells, c->cell_count, sizeof(struct origin));
		enqueue(c, block);
		return;
	}
	if (state->depth != block->entry.depth) {
		report_depths(c, block, state);
		return;
	}
	bool changed = merge_stack(c, block, state) || state->this_state & ~block->entry.this_state;
	block->entry.this_state |= state->this_state;
	changed |= state->depth_in_doubt && !block->entry.depth_in_doubt;
	block->entry.depth_in_doubt |= state->depth_in_doubt;
	for (uint32_t i = 0; i < c->cell_count; i++)
		changed |= origin_merge(&block->entry.cells[i], state->cells[i]);
	if (changed)
		enqueue(c, block);
}

// The exception on the stack at a handler's entry. The catch type is checked with the handler.
static struct value caught_value(struct checker *c, const struct region *handler)
{
	struct value caught = {.kind = VALUE_OBJECT,
			       .type = cil_primitive(c->context, ELEMENT_OBJECT),
			       .step = NO_STEP};
	if (handler->clause->kind == CLAUSE_CATCH) {
		struct cil_item item = cil_code_item(c->code, handler->clause->token_or_filter);
		caught.type = item.kind == ITEM_TYPE ? item.type : NULL;
		caught.kind = caught.type && !caught.type->flaw ? VALUE_OBJECT : VALUE_UNKNOWN;
	}
	return caught;
}

void flow_reach_handlers(struct checker *c)
{
	if (c->recording || !c->block->region)
		return;
	report_doubt(c);
	for (const struct region *try = c->block->region; try; try = try->parent) {
		for (const struct region *handler = try->handlers; handler;
		     handler = handler->next_handler) {
			struct value caught = caught_value(c, handler);
			struct state state = c->now;
			state.stack = &caught;
			state.depth = handler->kind != REGION_FINALLY;
			reach(c, block_at(c, handler->start), &state);
		}
	}
}

void flow_repeat_leaves(struct checker *c, const struct region *try)
{
	const struct block *end = c->blocks.items + c->blocks.len;
	for (struct block *block = block_at(c, try->start);
	     block < end && c->steps.items[block->first].at.offset < try->end; block++, c->fuel--)
		if (block->reached &&
		    c->steps.items[block->end - 1].at.opcode->operation == OP_LEAVE)
			enqueue(c, block);
}

static void check_caught(struct checker *c, const struct region *handler)
{
	if (c->code->body.max_stack == 0 && !c->code->max_stack_is_unknown)
		REPORT(c, RULE_STACK_OVERFLOW, NULL, "the exception does not fit .maxstack 0");
	if (handler->clause->kind != CLAUSE_CATCH)
		return;
	uint32_t token = handler->clause->token_or_filter;
	struct cil_item item = cil_code_item(c->code, token);
	if (item.kind == ITEM_TYPE)
		check_type_operand(c, item.type);
	else if (item.kind == ITEM_UNREADABLE)
		REPORT(c, RULE_UNREADABLE, NULL, "the type that this block catches cannot be read");
	else
		REPORT(c, RULE_BAD_TOKEN, NULL, "the block catches token 0x%08x, which is no type",
		       token);
}

static const char *stack_words(struct checker *c)
{
	return c->now.depth == 1 ? a_value(c, c->now.stack) : count_text(c, c->now.depth);
}

// III.1.7.5 requires an empty stack where only backward branches lead, so that a JIT can work in
// one pass. Mono's JIT relies on that rule, and .NET has dropped it.
static void check_backward_entry(struct checker *c)
{
	const struct il_step *step = this_step(c);
	if (c->step == 0 || step->marks & IS_FORWARD_TARGET || step_falls_through(step - 1) ||
	    c->now.depth_in_doubt)
		return;
	const struct cil_module *core = c->context->core;
	bool is_allowed = core && strcmp(core->assembly, "System.Private.CoreLib") == 0;
	enum rule rule = is_allowed ? RULE_UNPORTABLE_BRANCH : RULE_BACKWARD_BRANCH;
	if (!trips(c, rule))
		return;
	struct finding *finding =
		report(c, rule, &c->now.stack[c->now.depth - 1],
		       "code that only a backward branch reaches is entered with %s on the stack, "
		       "which .NET allows, but ECMA-335 III.1.7.5 and Mono do not",
		       stack_words(c));
	finding_show(c, finding, c->block->reached_from, "branches back");
}

// The block is entered with values on the stack.
static void check_entry_stack(struct checker *c)
{
	const struct region *region = c->block->region;
	if (!region || region->start != this_step(c)->at.offset) {
		check_backward_entry(c);
	} else if (region->kind != REGION_TRY) {
		check_caught(c, region);
	} else if (!c->now.depth_in_doubt || !region->parent) {
		REPORT(c, RULE_TRY_WITH_STACK, &c->now.stack[c->now.depth - 1],
		       "a try block is entered with %s on the stack", stack_words(c));
		// These values make the depth wrong in the block and after it; report that only
		// once.
		c->now.depth_in_doubt = true;
	}
}

static void enter_block(struct checker *c, struct block *block)
{
	c->block = block;
	c->step = block->first;
	c->path_is_lost = block->tripped = false;
	vec_reserve(&c->stack_memory, block->entry.depth + (size_t)(block->end - block->first));
	c->now.stack = c->stack_memory.items;
	c->now.depth = block->entry.depth;
	c->now.this_state = block->entry.this_state;
	c->now.depth_in_doubt = block->entry.depth_in_doubt;
	if (c->now.depth)
		memcpy(c->now.stack, block->entry.stack, c->now.depth * sizeof(struct value));
	if (c->cell_count)
		memcpy(c->now.cells, block->entry.cells, c->cell_count * sizeof(struct origin));
	c->fuel -= c->now.depth + (block->end - block->first);
	if (c->now.depth)
		check_entry_stack(c);
	flow_reach_handlers(c);
}

static struct stack_text describe_stack(struct checker *c)
{
	c->fuel -= c->now.depth;
	if (c->path_is_lost || c->fuel < 0)
		return (struct stack_text){0};
	const char **items = (const char **)arena_alloc(&c->arena, c->now.depth, sizeof(char *));
	for (uint32_t i = 0; i < c->now.depth; i++)
		items[i] = value_text(c, &c->now.stack[i]);
	return (struct stack_text){items, c->now.depth, true};
}

static void run_block(struct checker *c, struct block *block)
{
	enter_block(c, block);
	bool describes = c->recording && c->options.with_stacks;
	for (; c->step < block->end && !c->path_is_lost; c->step++) {
		if (describes)
			c->result.stacks.items[c->step].before = describe_stack(c);
		step_run(c);
		if (c->context->doubt)
			report_doubt(c);
		if (describes)
			c->result.stacks.items[c->step].after = describe_stack(c);
	}
	c->step = block->end - 1;
}

static void reach_successors(struct checker *c, struct block *block)
{
	const struct il_step *last = this_step(c);
	if (last->at.opcode->operation == OP_LEAVE)
		finally_pass(c, last->at.operand);
	else if (last->at.opcode->operation == OP_ENDFINALLY)
		finally_end(c);
	int64_t target;
	for (uint32_t cursor = 0; step_next_target(c, last, &cursor, &target);)
		reach(c, block_at(c, target), &c->now);
	if (step_falls_through(last) && block->end < c->steps.len)
		reach(c, block + 1, &c->now);
}

// Runs blocks until no entry state changes. With `may_restart`, it stops early when a conflict has
// invalidated blocks that were already run.
static void settle(struct checker *c, bool may_restart)
{
	c->queue.len = 0;
	c->must_restart = c->path_is_lost = c->now.depth_in_doubt = false;
	vec_each (block, &c->blocks)
		block->reached = block->queued = block->tripped = false;
	c->step = NO_STEP;
	variables_start(c);
	reach(c, &c->blocks.items[0], &c->now);
	while (c->queue.len && c->fuel >= 0 && !(c->must_restart && may_restart)) {
		struct block *block = dequeue(c);
		if (block->conflicted)
			continue;
		run_block(c, block);
		if (!c->path_is_lost && !block->exits_badly)
			reach_successors(c, block);
	}
}

void flow_run(struct checker *c)
{
	c->fuel = FUEL_BASE + FUEL_PER_STEP * (int64_t)(c->steps.len + c->code->body.code.len / 4);
	c->saved_values = 0;
	c->recording = false;
	unsigned restarts = 0;
	do
		settle(c, restarts < RESTARTS_MAX);
	while (c->must_restart && restarts++ < RESTARTS_MAX);
	c->recording = true;
	c->path_is_lost = false;
	yield_find_live(c);
	if (c->fuel < 0) {
		c->step = 0;
		REPORT(c, RULE_TOO_COMPLEX, NULL,
		       "its types do not settle within the checker's limits");
		return;
	}
	vec_each (block, &c->blocks) {
		bool wanted = block->tripped || c->options.with_stacks ||
			      c->steps.items[block->end - 1].marks & IS_YIELD;
		if (wanted && block->reached && !block->conflicted)
			run_block(c, block);
	}
}
