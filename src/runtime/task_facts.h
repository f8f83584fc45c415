// Reads what one object of a .NET or Mono heap says about pending awaits: a state machine, a task
// or a TaskCompletionSource. The object was found by a walk some time before, and may have changed
// or gone since.
#pragma once

#include "runtime/heap.h"
#include "runtime/task_types.h"

struct task_reader {
	struct runtime *rt;
	struct heap_walk *walk; // whose choices are the struct task_type of every type
	struct await_graph *graph;
	// Boxes that the facts mention. The walk has missed those that were made after it.
	VEC(uint64_t) awaited_boxes;
	size_t unreadable; // suspended or running methods whose machines cannot be read
};

// Whether an object with these bytes may have anything to say.
bool task_may_matter(const struct task_type *type, struct bytes bytes, unsigned word_size);
bool task_is_box(struct task_reader *reader, uint64_t object);
// Appends facts to the graph. A `doubtful` object may have been moved or freed by a collection, so
// it must prove that it is in use.
void task_add_facts(struct task_reader *reader, uint64_t object, bool doubtful);
// Whether a FACT_SUSPENDED that was read from this object still holds.
bool task_still_awaits(struct task_reader *reader, uint64_t object, const struct await_fact *fact);
