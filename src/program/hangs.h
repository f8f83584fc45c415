// These find in the stacks of a program why it makes no progress: threads that wait for each other
// in a circle, and a pool whose workers are all blocked. They work on every kind of program.
#pragma once

#include "program/stacks.h"

// The thread that must act before this one can go on, if the wait has no timeout; else NULL.
struct thread_stack *hang_blocker(const struct stacks *stacks, const struct thread_stack *stack);

// One thread of each circle, from which hang_blocker() leads round it.
struct wait_cycles {
	VEC_OF(struct thread_stack *);
};

// Threads are read at different moments, so a circle is a deadlock only if its threads are marked
// `is_deadlocked`. This appends every circle, or only those.
void hang_find_cycles(const struct stacks *stacks, bool only_deadlocks, struct wait_cycles *out);

struct pool_state {
	size_t workers, blocked, blocked_on_tasks;
	bool is_starved;
};

struct pool_state hang_pool_state(const struct stacks *stacks);
