// This asks the runtimes what they know of a thread that was captured and unwound
// (runtime/threads.h), and adds what needs no runtime.
#pragma once

#include "program/process/live.h"
#include "program/stacks.h"

// Replaces stack->facts. Its frames are not named yet. `anchors` has an entry for each runtime.
void live_describe_thread(struct live_program *live, struct stacks *stacks, struct thread *thread,
			  const struct anchors *anchors, struct thread_stack *stack);
