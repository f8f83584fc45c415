// Steps from a frame of Mono's code to its caller.
#pragma once

#include "runtime/mono/mono.h"
#include "runtime/stack.h"

enum step mono_step(struct runtime *rt, const struct method *method, struct capture *capture,
		    const struct frame_state *frame, struct frame_state *caller);
enum step mono_step_stub(struct runtime *rt, struct capture *capture,
			 const struct frame_state *frame, struct frame_state *caller);
