// Carries the origins of pointers through finally blocks, which run between a leave and its target.
#include "verify/checker.h"

static void find_assignments(struct checker *c, struct region *finally)
{
	if (finally->assigns)
		return;
	finally->assigns = arena_alloc(&c->arena, c->cell_count, sizeof(bool));
	finally->at_end = arena_alloc(&c->arena, c->cell_count, sizeof(struct origin));
	for (size_t i = c->step_at.items[finally->start];
	     i < c->steps.len && c->steps.items[i].at.offset < finally->end; i++, c->fuel--) {
		enum cil_operation operation = c->steps.items[i].at.opcode->operation;
		const struct variable *variable = step_variable(c, &c->steps.items[i]);
		if (variable && variable->cell != NO_CELL && operation != OP_LDLOC &&
		    operation != OP_LDARG)
			finally->assigns[variable->cell] = true;
	}
}

// Until the block's end has been reached, what it assigns has no origin.
void finally_pass(struct checker *c, int64_t target)
{
	for (const struct region *try = c->block->region; try && c->cell_count; try = try->parent) {
		struct region *finally = finally_on_way(try, target);
		if (!finally)
			continue;
		find_assignments(c, finally);
		for (uint32_t cell = 0; cell < c->cell_count; cell++)
			if (finally->assigns[cell])
				c->now.cells[cell] = finally->at_end[cell];
	}
}

void finally_end(struct checker *c)
{
	struct region *finally = c->block->region;
	if (!finally || finally->kind != REGION_FINALLY || c->cell_count == 0)
		return;
	find_assignments(c, finally);
	bool changed = false;
	for (uint32_t cell = 0; cell < c->cell_count; cell++)
		if (finally->assigns[cell])
			changed |= origin_merge(&finally->at_end[cell], c->now.cells[cell]);
	if (changed)
		flow_repeat_leaves(c, finally->protects);
}
