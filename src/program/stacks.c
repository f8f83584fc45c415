#include "program/stacks.h"

#include "program/source.h"

const char *frame_origin_name(enum frame_origin origin)
{
	static const char *const names[ORIGIN_COUNT] = {
		[ORIGIN_REGISTERS] = "registers",
		[ORIGIN_UNWIND_DATA] = "unwind-data",
		[ORIGIN_SIGNAL] = "signal",
		[ORIGIN_TRANSITION] = "transition",
		[ORIGIN_FRAME_POINTER] = "frame-pointer",
		[ORIGIN_STACK_TOP] = "stack-top",
		[ORIGIN_EPILOGUE] = "epilogue",
	};
	return names[origin];
}

const char *frame_via_name(enum frame_via via)
{
	return via == VIA_ICALL ? "icall" : via == VIA_PINVOKE ? "pinvoke" : NULL;
}

struct error *program_stacks(struct program *program, pid_t only_tid, struct stacks *out)
{
	TRY(program->source->stacks(program, only_tid, out));
	if (only_tid && out->len == 0)
		return error_hint(error_new(ERR_NO_MATCH, "%s has no thread %d",
					    program->info.title, only_tid),
				  "Leave out --thread to see them all.");
	vec_each (stack, out) {
		program->info.diagnostics->partial |= !stack->complete;
		vec_each (frame, &stack->frames)
			if (!frame->method) // a wild jump may have led into a string
				frame->name = withheld_text(program, frame->name);
	}
	return NULL;
}

void stacks_deinit(struct stacks *stacks)
{
	vec_each (stack, stacks)
		vec_deinit(&stack->frames);
	vec_deinit(stacks);
	arena_deinit(&stacks->texts);
	*stacks = (struct stacks){0};
}
