#include "profile/stack_samples.h"

#include "profile/frame.h"

static uint32_t add_frame(struct samples *samples, const struct stack_frame *frame)
{
	const struct program_method *method = frame->inlined ? NULL : frame->method;
	return samples_add_frame(samples, sample_frame_of(frame, method));
}

void samples_of_stacks(const struct stacks *stacks, struct samples *out)
{
	VEC(uint32_t) frames = {0};
	out->wall = true;
	vec_each (thread, stacks) {
		frames.len = 0;
		vec_each (frame, &thread->frames)
			vec_push(&frames, add_frame(out, frame));
		if (!frames.len)
			continue;
		struct sample_thread named = {thread->tid, thread->name ? thread->name : ""};
		samples_add_stack(out, (struct sample_stack){
					       .thread = samples_add_thread(out, named),
					       .depth = (uint32_t)frames.len,
					       .frames = frames.items,
					       .complete = thread->complete,
					       .count = 1,
				       });
	}
	vec_deinit(&frames);
}
