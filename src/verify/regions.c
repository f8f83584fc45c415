// Protected regions: the clauses themselves (ECMA-335 I.12.4.2.7), and how control may enter and
// leave them (I.12.4.2.8).
#include "verify/report.h"

enum { REGION_DEPTH_MAX = 1024, REGIONS_PER_CLAUSE = 3 };

// While the tree is built.
struct region_list {
	struct region **items;
	size_t len;
};

static const char *region_text(const struct region *region)
{
	if (region->kind == REGION_FINALLY)
		return region->clause->kind == CLAUSE_FAULT ? "fault block" : "finally block";
	return region->kind == REGION_TRY     ? "try block"
	       : region->kind == REGION_CATCH ? "catch block"
					      : "filter";
}

static const char *range_text(struct checker *c, const struct region *region)
{
	return text_of(c, "the %s IL_%04x-IL_%04x", region_text(region), region->start,
		       region->end);
}

// Findings about a clause go to the instruction where its block starts.
static void stand_at(struct checker *c, uint64_t offset)
{
	offset = MIN(offset, c->code->body.code.len - 1);
	while (c->step_at.items[offset] == NO_STEP)
		offset--;
	c->step = c->step_at.items[offset];
}

static bool check_range(struct checker *c, const char *what, uint64_t start, uint64_t end)
{
	size_t size = c->code->body.code.len;
	const char *fault = NULL;
	if (start >= end)
		fault = "is empty";
	else if (end > size)
		fault = "reaches past the end of the body";
	else if (!layout_mark_target(c, (int64_t)start))
		fault = "starts in the middle of an instruction";
	else if (end < size && !layout_mark_target(c, (int64_t)end))
		fault = "ends in the middle of an instruction";
	stand_at(c, start);
	if (fault)
		REPORT(c, RULE_BAD_REGION, NULL, "the %s IL_%04x-IL_%04x %s", what, (unsigned)start,
		       (unsigned)end, fault);
	return !fault;
}

bool regions_check_clauses(struct checker *c)
{
	bool sound = true;
	vec_each (clause, &c->code->body.clauses) {
		sound &= check_range(c, "try block", clause->try_offset,
				     (uint64_t)clause->try_offset + clause->try_length);
		sound &= check_range(c, "handler", clause->handler_offset,
				     (uint64_t)clause->handler_offset + clause->handler_length);
		if (clause->kind == CLAUSE_FILTER)
			sound &= check_range(c, "filter", clause->token_or_filter,
					     clause->handler_offset);
		if (clause->kind > CLAUSE_FINALLY && clause->kind != CLAUSE_FAULT) {
			REPORT(c, RULE_BAD_REGION, NULL, "a clause has the unknown kind %u",
			       clause->kind);
			sound = false;
		}
	}
	return sound;
}

static struct region *add_region(struct checker *c, struct region_list *list, struct region region)
{
	return list->items[list->len++] = arena_memdup(&c->arena, &region, sizeof(region));
}

static void add_clause(struct checker *c, struct region_list *list, const struct cil_clause *clause)
{
	struct region *try =
		add_region(c, list,
			   (struct region){.start = clause->try_offset,
					   .end = clause->try_offset + clause->try_length,
					   .clause = clause});
	struct region handler = {
		.start = clause->handler_offset,
		.end = clause->handler_offset + clause->handler_length,
		.kind = clause->kind <= CLAUSE_FILTER ? REGION_CATCH : REGION_FINALLY,
		.clause = clause,
		.protects = try,
	};
	add_region(c, list, handler);
	if (clause->kind == CLAUSE_FILTER) {
		handler.start = clause->token_or_filter;
		handler.end = clause->handler_offset;
		handler.kind = REGION_FILTER;
		add_region(c, list, handler);
	}
}

// Outer before inner.
static int compare_regions(const void *left, const void *right)
{
	const struct region *a = *(struct region *const *)left, *b = *(struct region *const *)right;
	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->clause, b->clause);
}

static bool report_pair(struct checker *c, const struct region *region, const char *relation,
			const struct region *other)
{
	stand_at(c, region->start);
	REPORT(c, RULE_BAD_REGION, NULL, "%s %s %s", range_text(c, region), relation,
	       range_text(c, other));
	return false;
}

// A try block that repeats an earlier one is dropped, with `protects` leading to that one.
static bool nest_regions(struct checker *c, struct region_list *list)
{
	struct region *open = NULL;
	size_t kept = 0;
	for (size_t i = 0; i < list->len; i++) {
		struct region *region = list->items[i];
		while (open && open->end <= region->start)
			open = open->parent;
		bool same = open && open->start == region->start && open->end == region->end;
		if (same && region->kind == REGION_TRY && open->kind == REGION_TRY) {
			if (region->clause->kind > CLAUSE_FILTER ||
			    open->clause->kind > CLAUSE_FILTER) {
				stand_at(c, region->start);
				REPORT_HINT(
					c, RULE_BAD_REGION,
					"Wrap the try block and its other handlers in a second try "
					"block, and give the finally or fault block to that.",
					NULL,
					"%s has a finally or fault block, and another handler too",
					range_text(c, region));
			}
			region->protects = open;
			continue;
		}
		if (same || (open && region->end > open->end))
			return report_pair(c, region, "overlaps", open);
		region->parent = open;
		region->depth = open ? open->depth + 1 : 0;
		if (region->depth >= REGION_DEPTH_MAX) {
			REPORT(c, RULE_TOO_COMPLEX, NULL, "blocks are nested over %d deep",
			       REGION_DEPTH_MAX);
			return false;
		}
		open = list->items[kept++] = region;
	}
	list->len = kept;
	return true;
}

static bool link_handlers(struct checker *c, const struct region_list *list)
{
	for (size_t i = 0; i < list->len; i++) {
		struct region *region = list->items[i], *parent = region->parent;
		if (parent && parent->kind == REGION_FILTER)
			return report_pair(c, region, "is inside", parent);
		if (region->kind == REGION_TRY) {
			if (parent && parent->kind == REGION_TRY && region->clause > parent->clause)
				report_pair(c, region, "is listed after the outer one,", parent);
			continue;
		}
		if (region->protects->protects)
			region->protects = region->protects->protects;
		if (parent != region->protects->parent)
			return report_pair(c, region, "is not in the same enclosing block as",
					   region->protects);
		region->next_handler = region->protects->handlers;
		region->protects->handlers = region;
	}
	return true;
}

static bool build_tree(struct checker *c)
{
	size_t count = c->code->body.clauses.len;
	if (count == 0)
		return true;
	struct region_list list = {(struct region **)arena_alloc(
					   &c->arena, count * REGIONS_PER_CLAUSE, sizeof(void *)),
				   0};
	vec_each (clause, &c->code->body.clauses)
		add_clause(c, &list, clause);
	qsort((void *)list.items, list.len, sizeof(void *), compare_regions);
	if (!nest_regions(c, &list) || !link_handlers(c, &list))
		return false;
	struct region *open = NULL;
	size_t next = 0;
	vec_each (block, &c->blocks) {
		uint32_t offset = c->steps.items[block->first].at.offset;
		while (open && open->end <= offset)
			open = open->parent;
		while (next < list.len && list.items[next]->start == offset)
			open = list.items[next++];
		block->region = open;
	}
	return true;
}

static bool contains(const struct region *region, int64_t offset)
{
	return offset >= region->start && offset < region->end;
}

// The innermost block that a jump from `from` to `target` would break into; NULL if there is none.
static const struct region *broken_into(const struct checker *c, const struct region *from,
					int64_t target)
{
	const struct region *to = block_at(c, target)->region;
	while (to && to != from && to->kind == REGION_TRY && to->start == target)
		to = to->parent;
	return to && !contains(to, this_step(c)->at.offset) && to != from ? to : NULL;
}

static bool check_entry(struct checker *c, const struct region *from, int64_t target,
			const char *how)
{
	const struct region *entered = broken_into(c, from, target);
	if (entered)
		REPORT(c, RULE_REGION_ENTRY, NULL, "%s into %s%s", how,
		       entered->start == target ? "" : "the middle of ", range_text(c, entered));
	return !entered;
}

static bool check_branch(struct checker *c, const struct region *from, int64_t target,
			 const char *how)
{
	if (!from || contains(from, target))
		return check_entry(c, from, target, how);
	REPORT(c, RULE_REGION_EXIT, NULL, "%s out of %s", how, range_text(c, from));
	return false;
}

static bool check_leave(struct checker *c, const struct region *from, int64_t target)
{
	for (; from && !contains(from, target); from = from->parent) {
		if (from->kind == REGION_FILTER || from->kind == REGION_FINALLY) {
			REPORT(c, RULE_REGION_EXIT, NULL, "leave jumps out of %s",
			       range_text(c, from));
			return false;
		}
		// A catch block may go back to any place in its own try block.
		if (from->kind == REGION_CATCH && contains(from->protects, target))
			return check_entry(c, from->protects, target, "leave jumps");
	}
	return check_entry(c, from, target, "leave jumps");
}

static const struct region *nearest_handler(const struct region *region)
{
	while (region && region->kind == REGION_TRY)
		region = region->parent;
	return region;
}

static void check_placement(struct checker *c, const struct region *region)
{
	const struct il_step *step = this_step(c);
	const struct region *handler = NULL;
	const char *where = NULL, *hint = NULL;
	switch (step->at.opcode->operation) {
	case OP_ENDFINALLY:
		where = region && region->kind == REGION_FINALLY
				? NULL
				: "outside a finally or fault block";
		hint = "End a try or catch block with leave.";
		break;
	case OP_ENDFILTER:
		if (!region || region->kind != REGION_FILTER)
			where = "outside a filter";
		else if (step->at.offset + step->at.size != region->end)
			where = "before the end of its filter";
		hint = c->code->is_from_generator
			       ? "Emit no Endfilter: BeginCatchBlock(null) ends a filter with one."
			       : "Give each filter one endfilter, as its last instruction, and "
				 "branch to that.";
		break;
	case OP_RETHROW:
		handler = nearest_handler(region);
		where = handler && handler->kind == REGION_CATCH ? NULL : "outside a catch block";
		hint = "Keep the exception in a local, and use throw.";
		break;
	case OP_LOCALLOC:
		where = nearest_handler(region) ? "inside a handler" : NULL;
		hint = "Allocate before the try block, or on the heap.";
		break;
	case OP_RET:
	case OP_JMP:
		if (region && !(c->step > 0 && step[-1].prefixes & PREFIX_TAIL))
			REPORT(c, RULE_RETURN_IN_REGION, NULL, "%s stands inside %s",
			       this_mnemonic(c), range_text(c, region));
		break;
	default:
		if (region && step->prefixes & PREFIX_TAIL)
			REPORT(c, RULE_RETURN_IN_REGION, NULL, "a tail call stands inside %s",
			       range_text(c, region));
	}
	if (where)
		REPORT_HINT(c, RULE_MISPLACED, hint, NULL, "%s stands %s", this_mnemonic(c), where);
}

static bool check_exits(struct checker *c, const struct block *block)
{
	c->step = block->end - 1;
	const struct il_step *last = this_step(c);
	bool sound = true;
	int64_t target;
	for (uint32_t cursor = 0; sound && step_next_target(c, last, &cursor, &target);)
		sound = last->at.opcode->operation == OP_LEAVE
				? check_leave(c, block->region, target)
				: check_branch(c, block->region, target, "a branch leads");
	if (sound && step_falls_through(last) && block->end < c->steps.len)
		sound = check_branch(c, block->region, last[1].at.offset, "control falls");
	return sound;
}

bool regions_check_control(struct checker *c)
{
	if (!build_tree(c))
		return false;
	c->step = 0;
	const struct region *first = nearest_handler(c->blocks.items[0].region);
	if (first) {
		REPORT(c, RULE_REGION_ENTRY, NULL, "the method starts in %s", range_text(c, first));
		return false;
	}
	vec_each (block, &c->blocks) {
		// Outside all regions, only an instruction that ends its block can be out of place.
		for (c->step = block->region ? block->first : block->end - 1; c->step < block->end;
		     c->step++)
			check_placement(c, block->region);
		block->exits_badly = c->code->body.clauses.len && !check_exits(c, block);
	}
	return true;
}
