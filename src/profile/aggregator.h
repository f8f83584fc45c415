// The aggregator adds unwound stacks to a program's samples. A sample is unwound some time after it
// was taken, so each frame is given to the method that was at its address then, or to none if that
// is not certain.
#pragma once

#include "base/map.h"
#include "profile/call_sites.h"
#include "program/process/process.h"
#include "program/samples.h"
#include "program/stacks.h"

// Zero but for `live`.
struct aggregator {
	struct live_program *live;
	struct bytemap frames; // indexes in the samples, by address and method
	struct map threads;    // a struct thread_watch in `arena`, by id
	struct arena arena;
	struct call_sites call_sites;
	VEC(uint32_t) stack; // scratch
};

struct unwound_stack {
	pid_t tid;
	uint64_t time_ns; // before the program's current look
	struct stack_frames *frames;
	bool complete, waiting;
	uint64_t count; // of samples that it stands for
	bool in_kernel;
	bool paused; // by us, for this sample
};

void aggregator_add(struct aggregator *aggregator, const struct unwound_stack *unwound);
// After the last stack.
void aggregator_finish(struct aggregator *aggregator);
void aggregator_deinit(struct aggregator *aggregator);

// A program's stacks as a profile with one sample for each thread, and a rate of 0.
// Fills the empty `out`.
void samples_of_stacks(const struct stacks *stacks, struct samples *out);
