// Adds walked stacks to a program's samples, giving each frame to the code that was there then.
#pragma once

#include "base/map.h"
#include "program/stacks.h"

// Zero but for `program`.
struct tally {
	struct program *program;
	struct bytemap frames;	 // indexes in the samples, by address and method
	struct map thread_named; // when each thread's name was last read
	VEC(uint32_t) stack;	 // scratch
};

struct walked_stack {
	pid_t tid;
	uint64_t time_ns; // before the program's current look
	struct stack_frames *frames;
	bool complete, waiting;
	uint64_t count; // of samples that it stands for
};

void tally_add(struct tally *tally, const struct walked_stack *walked);
// After the last stack.
void tally_finish(struct tally *tally);
void tally_deinit(struct tally *tally);
