// Pointers that are alive where a coroutine rewriter saves the frame.
#include "verify/report.h"

enum { LIVE_WORDS_MAX = 4 << 20 };

// Rows of bits, one for each block.
struct liveness {
	size_t words; // in a row
	uint64_t *in, *out;
	// For the first block of a finally: what is alive once that has ended, and what is alive at
	// its start when an exception runs it, so that no code follows.
	uint64_t *after, *unwinding;
};

static size_t row_words(const struct checker *c)
{
	return c->variables.len / 64 + 1;
}

static bool unite(uint64_t *into, const uint64_t *other, size_t words)
{
	bool changed = false;
	for (size_t i = 0; i < words; i++) {
		changed |= (other[i] & ~into[i]) != 0;
		into[i] |= other[i];
	}
	return changed;
}

static uint64_t *row_of(const struct checker *c, uint64_t *rows, const struct block *block)
{
	return rows + (size_t)(block - c->blocks.items) * row_words(c);
}

// What the handlers of `try` and of the blocks around it read, should an exception come.
static void add_handlers(struct checker *c, const struct liveness *live, const struct region *try,
			 uint64_t *row)
{
	for (; try; try = try->parent) {
		for (const struct region *handler = try->handlers; handler;
		     handler = handler->next_handler) {
			uint64_t *rows =
				handler->kind == REGION_FINALLY ? live->unwinding : live->in;
			unite(row, row_of(c, rows, block_at(c, handler->start)), live->words);
			c->fuel--;
		}
	}
}

// What is alive at the target is alive at a leave, unless a finally block on the way writes it.
static bool pass_finally_blocks(struct checker *c, const struct liveness *live,
				const struct block *block, int64_t target, uint64_t *row)
{
	bool changed = false;
	for (const struct region *try = block->region; try; try = try->parent, c->fuel--) {
		const struct region *finally = finally_on_way(try, target);
		if (!finally)
			continue;
		const struct block *first = block_at(c, finally->start);
		changed |= unite(row_of(c, live->after, first),
				 row_of(c, live->in, block_at(c, target)), live->words);
		for (size_t i = 0; i < live->words; i++)
			row[i] &= row_of(c, live->in, first)[i];
	}
	return changed;
}

// Returns whether anything that other blocks depend on has changed.
static bool update_block(struct checker *c, const struct liveness *live, const struct block *block,
			 uint64_t *row)
{
	const struct il_step *last = &c->steps.items[block->end - 1];
	enum cil_operation operation = last->at.opcode->operation;
	uint64_t *out = row_of(c, live->out, block);
	memset(out, 0, live->words * sizeof(*out));
	int64_t target = 0;
	for (uint32_t cursor = 0; step_next_target(c, last, &cursor, &target); c->fuel--)
		unite(out, row_of(c, live->in, block_at(c, target)), live->words);
	if (step_falls_through(last) && block->end < c->steps.len)
		unite(out, row_of(c, live->in, block + 1), live->words);
	bool changed = operation == OP_LEAVE && live->after &&
		       pass_finally_blocks(c, live, block, target, out);
	if (operation == OP_ENDFINALLY && block->region && live->after)
		unite(out, row_of(c, live->after, block_at(c, block->region->start)), live->words);
	if (operation == OP_ENDFILTER && block->region)
		add_handlers(c, live, block->region->protects, out);
	add_handlers(c, live, block->region, out);
	memcpy(row, out, live->words * sizeof(*row));
	for (uint32_t i = block->end; i-- > block->first; c->fuel--) {
		const struct il_step *step = &c->steps.items[i];
		const struct variable *variable = step_variable(c, step);
		if (!variable)
			continue;
		size_t index = (size_t)(variable - c->variables.items);
		operation = step->at.opcode->operation;
		if (operation == OP_STLOC || operation == OP_STARG || step->marks & ONLY_WRITES)
			row[index / 64] &= ~(UINT64_C(1) << index % 64);
		else
			row[index / 64] |= UINT64_C(1) << index % 64;
	}
	add_handlers(c, live, block->region, row);
	return unite(row_of(c, live->in, block), row, live->words) || changed;
}

static void settle(struct checker *c, const struct liveness *live, uint64_t *row)
{
	for (bool changed = true; changed && c->fuel >= 0;) {
		changed = false;
		for (size_t i = c->blocks.len; i-- > 0;)
			changed |= update_block(c, live, &c->blocks.items[i], row);
	}
}

void yield_find_live(struct checker *c)
{
	bool yields = false;
	for (size_t i = 0; c->options.is_yield && i < c->blocks.len; i++)
		yields |= (c->steps.items[c->blocks.items[i].end - 1].marks & IS_YIELD) != 0;
	size_t words = row_words(c), total = words * c->blocks.len;
	if (yields && total > LIVE_WORDS_MAX)
		c->fuel = -1;
	if (!yields || c->fuel < 0)
		return;
	uint64_t *rows = arena_alloc(&c->arena, 4 * total + words, sizeof(*rows));
	uint64_t *unwinding = rows + 3 * total, *scratch = rows + 4 * total;
	struct liveness live = {words, rows, rows + total, rows + 2 * total, unwinding};
	if (c->code->body.clauses.len)
		settle(c, &(struct liveness){words, unwinding, live.out, NULL, unwinding}, scratch);
	settle(c, &live, scratch);
	c->live = live.out;
}

static void report_alive(struct checker *c, const struct value *value, const char *where)
{
	uint8_t places = value->origin.places;
	enum rule rule = value->kind != VALUE_BYREF ? RULE_YIELD_BYREF_LIKE
			 : places & INTO_FRAME	    ? RULE_YIELD_STACK
			 : !places || places & ~(INTO_HEAP | INTO_PINNED | INTO_STATIC)
				 ? RULE_YIELD_UNKNOWN
				 : RULE_YIELD_HEAP;
	if (!trips(c, rule))
		return;
	const struct cil_method *callee = this_step(c)->item.method;
	struct finding *finding =
		report(c, rule, value, "%s%s is alive %s across the call to %s", a_value(c, value),
		       places_text(places), where, member_text(c, callee->owner, callee->name));
	finding_show(c, finding, c->step, "saves the frame");
	if (rule == RULE_YIELD_HEAP && places == INTO_STATIC)
		finding->hint = "Compute the pointer again after the yield, by repeating ldsflda.";
	else if (rule == RULE_YIELD_BYREF_LIKE && places & INTO_FRAME)
		finding->hint = verify_rules[RULE_YIELD_STACK].hint;
}

void yield_check(struct checker *c)
{
	if (!c->recording)
		return;
	for (uint32_t i = 0; i < c->now.depth; i++)
		if (value_holds_pointer(c->method, &c->now.stack[i]))
			report_alive(c, &c->now.stack[i], "on the evaluation stack");
	const uint64_t *live = row_of(c, c->live, c->block);
	for (size_t i = 0; i < c->variables.len; i++) {
		if (!(live[i / 64] >> i % 64 & 1))
			continue;
		const struct variable *variable = &c->variables.items[i];
		struct value value = value_of_type(variable->type);
		value.origin = (struct origin){.step = NO_STEP, .places = INTO_UNKNOWN};
		if (variable->cell != NO_CELL)
			value.origin = c->now.cells[variable->cell];
		value.step = value.origin.places ? value.origin.step : NO_STEP;
		if (value_holds_pointer(c->method, &value))
			report_alive(c, &value, text_of(c, "in %s", variable_text(c, variable)));
	}
}
