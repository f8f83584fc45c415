// These write stacks as text and as JSON, as output/results.h does for other results.
#pragma once

#include "output/json.h"
#include "program/stacks.h"

// First come the findings, in sentences: a crash, deadlocks, a starved pool, locks that are waited
// for. Threads with equal stacks are then shown once, and long runs of frames are folded. `verbose`
// shows every frame of every thread instead, with its address, size and transition record.
void stacks_print(struct out *out, const struct stacks *stacks, bool verbose);
// An object for each thread, into the open array. `pid` is added to each unless it is 0.
void stacks_put_threads(struct json *json, const struct stacks *stacks, pid_t pid);

// What is said once of the stacks of one or more processes. Zero is empty.
struct stacks_summary {
	uint64_t longest_pause_ns;
	pid_t crashed_tid; // the first crash
	struct fault fault;
	enum crash_cause cause;
	VEC(pid_t) deadlocks; // each is ended by 0
	bool is_starved;
};

void stacks_summarise(struct stacks_summary *summary, const struct stacks *stacks);
// Into the open object.
void stacks_put_summary(struct json *json, const struct stacks_summary *summary);
void stacks_summary_deinit(struct stacks_summary *summary);
