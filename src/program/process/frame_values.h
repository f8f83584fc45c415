// This reads the values of a thread's variables: from the registers that the unwinder recovered for
// each frame, from the copy of the stack, and from the objects that those refer to. The objects are
// read after the thread has run on, so a heap_moment tells whether a collector came between.
#pragma once

#include "arch/storage.h"
#include "program/frame_variables.h"
#include "program/unwind/unwinder.h"

// Zero is empty. One serves for all threads.
struct value_source {
	struct variables_cache methods;
	bool has_watches;
	VEC(struct heap_watch) watches;
	bool lacks_watch; // some runtime's collector cannot be watched
};

void value_source_deinit(struct value_source *source);

struct heap_moment {
	uint64_t counters; // their hash
	bool is_collecting;
};

struct heap_moment heap_moment_now(struct live_program *live, struct value_source *source);

// Whether the objects stayed where they were from one moment to the other.
static inline bool heap_stood_still(struct heap_moment before, struct heap_moment after)
{
	return !before.is_collecting && !after.is_collecting && before.counters == after.counters;
}

struct thread_values {
	struct unwinder *unwinder; // that has run, with `states`
	const struct vector_registers *vectors;
	const char *why_no_objects; // if set, nothing is read through a reference

	bool met_objects;
	bool lacked_registers; // a pause would give more values
};

// Sets the variables of each frame that has a method.
void thread_values_read(struct thread_values *thread, struct value_source *source,
			struct arena *storage);
