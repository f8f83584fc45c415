#include "program/frame_variables.h"

#include "program/arrivals.h"

const struct method_info *variables_cache_get(struct variables_cache *cache,
					      struct program *program,
					      struct program_method *method)
{
	union map_value *slot = map_insert(&cache->infos, method->id, NULL);
	if (!slot->pointer) {
		slot->pointer = xcalloc(1, sizeof(struct method_info));
		program_method_variables(program, method, 0, slot->pointer);
	}
	return slot->pointer;
}

void variables_cache_deinit(struct variables_cache *cache)
{
	for (size_t i = 0; i < cache->infos.cap; i++) {
		if (!cache->infos.slots[i].used)
			continue;
		method_info_deinit(cache->infos.slots[i].value.pointer);
		free(cache->infos.slots[i].value.pointer);
	}
	map_deinit(&cache->infos);
}

struct frame_variables *frame_variables_list(const struct arch *arch,
					     const struct stack_frame *frame,
					     const struct code_variables *variables,
					     variable_read_fn *read, void *arg,
					     struct arena *storage)
{
	uint32_t offset = frame_code_offset(frame);
	VEC(struct frame_variable) items = {0};
	struct strbuf location = {0};
	vec_each (variable, variables) {
		const struct variable_place *place = variable_place_at(variable, offset);
		if (!variable_is_in_scope(variable, offset) || (variable->is_unnamed && !place))
			continue;
		const char *value = read ? read(arg, variable, &place) : NULL;
		strbuf_truncate(&location, 0);
		if (place)
			variable_place_format(arch, place, &location);
		vec_push(&items, (struct frame_variable){
					 arena_strdup(storage, variable->name),
					 arena_strdup(storage, variable->type.name),
					 place ? arena_strdup(storage, location.data) : NULL,
					 arena_strdup(storage, value), variable->kind,
					 variable->inline_depth});
	}
	struct frame_variables list = {
		items.len ? arena_memdup(storage, items.items, items.len * sizeof(*items.items))
			  : NULL,
		items.len, arena_strdup(storage, variables->why_missing)};
	vec_deinit(&items);
	strbuf_deinit(&location);
	return arena_memdup(storage, &list, sizeof(list));
}

static const struct frame_variables *at_depth(const struct frame_variables *all, uint32_t depth,
					      struct arena *storage)
{
	struct frame_variable *items = arena_alloc(storage, all->len + 1, sizeof(*items));
	struct frame_variables list = {items, 0, all->why_missing};
	for (size_t i = 0; i < all->len; i++)
		if (all->items[i].inline_depth == depth)
			items[list.len++] = all->items[i];
	return arena_memdup(storage, &list, sizeof(list));
}

void frame_variables_share_out(struct stack_frames *frames, struct arena *storage)
{
	uint32_t depth = 0;
	for (size_t i = frames->len; i-- > 0;) {
		struct stack_frame *frame = &frames->items[i];
		depth = frame->inlined ? depth + 1 : 0;
		if (frame->variables)
			frame->variables = at_depth(frame->variables, depth, storage);
	}
}

void stacks_list_variables(struct program *program, struct stacks *stacks, const char *why)
{
	struct variables_cache cache = {0};
	vec_each (stack, stacks) {
		vec_each (frame, &stack->frames) {
			if (!frame->method)
				continue;
			struct frame_variables *list = frame_variables_list(
				program_info(program)->arch, frame,
				&variables_cache_get(&cache, program, frame->method)->variables,
				NULL, NULL, &stacks->texts);
			list->why_missing = list->len ? why : list->why_missing;
			frame->variables = list;
		}
		frame_variables_share_out(&stack->frames, &stacks->texts);
	}
	variables_cache_deinit(&cache);
}
