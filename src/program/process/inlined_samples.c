// Gives each inlined call in a profile a frame of its own, so that its samples count for it.
#include "native/lines.h"
#include "program/process/live.h"
#include "runtime/inlinees.h"

struct frame_list {
	VEC_OF(uint32_t); // indexes into the samples' frames
};

struct expander {
	struct live_program *live;
	struct samples *samples;
	struct map known; // by frame, and whether it is a caller's: where it starts in `expansions`
	struct frame_list expansions; // each runs up to its machine frame
	struct program_method *described;
	struct method_info info; // of `described`
	struct inlined_calls calls;
};

static void add_call(struct expander *expander, struct sample_frame frame, const char *name,
		     const char *module)
{
	frame.name = name;
	frame.module = module ? module : frame.module;
	frame.inlined = true;
	uint32_t index = samples_add_frame(expander->samples, frame);
	vec_push(&expander->expansions, index);
}

// A caller is in the call that lies just before its address.
static void add_calls(struct expander *expander, struct sample_frame frame, bool is_caller)
{
	struct program *program = &expander->live->base;
	struct program_method *method = program_method_by_id(program, frame.method);
	if (method && method->runtime) {
		if (method != expander->described)
			program_method_info(program, method,
					    (struct method_query){.parts = INFO_INLINEES},
					    &expander->info);
		expander->described = method;
		const struct code_position *position = code_position_at(
			&expander->info.positions, frame.offset - (is_caller && frame.offset));
		each_inlinee (call, &expander->info, position)
			add_call(expander, frame, call->name, call->module);
	} else if (frame.kind == KIND_NATIVE || frame.kind == KIND_RUNTIME) {
		expander->calls.len = 0;
		native_line_at(expander->live->env.native, frame.address - is_caller,
			       &expander->calls);
		vec_each (call, &expander->calls)
			add_call(expander, frame, call->name, NULL);
	}
}

static void expand(struct expander *expander, uint32_t frame, bool is_caller,
		   struct frame_list *out)
{
	bool is_new;
	union map_value *start =
		map_insert(&expander->known, (uint64_t)frame << 1 | is_caller, &is_new);
	if (is_new) {
		start->number = expander->expansions.len;
		add_calls(expander, expander->samples->frames.items[frame], is_caller);
		vec_push(&expander->expansions, frame);
	}
	const uint32_t *at = &expander->expansions.items[start->number];
	do
		vec_push(out, *at);
	while (*at++ != frame);
}

void live_add_inlined_frames(struct live_program *live)
{
	struct samples *samples = &live->base.samples;
	struct expander expander = {.live = live, .samples = samples};
	struct frame_list frames = {0};
	vec_each (stack, &samples->stacks) {
		frames.len = 0;
		for (uint32_t i = 0; i < stack->depth; i++)
			expand(&expander, stack->frames[i], i > 0, &frames);
		if (frames.len == stack->depth)
			continue;
		stack->depth = (uint32_t)frames.len;
		stack->frames = arena_memdup(&samples->stack_frames, frames.items,
					     frames.len * sizeof(*frames.items));
	}
	vec_deinit(&frames);
	map_deinit(&expander.known);
	vec_deinit(&expander.expansions);
	method_info_deinit(&expander.info);
	vec_deinit(&expander.calls);
}
