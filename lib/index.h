// A publisher's functions in order of address: a skip list that one thread at a time changes,
// while any number read it without a lock, from signal handlers too.
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "function.h"

enum { JG_INDEX_LEVELS = 12 }; // each a quarter of the one below

// A function, and where each output keeps it.
struct jg_entry {
	struct jg_function *function;
	uint64_t address; // the function's, to save searches a load
	bool is_flushed;
	TAILQ_ENTRY(jg_entry) unflushed;
	struct jg_gdb_object *object; // NULL while it waits for one
	LIST_ENTRY(jg_entry) siblings;
	struct jg_unwind_table *own_table, *shared_table;
	uint32_t shared_offset; // of its FDE
	struct jg_entry *next_removed;
	uint32_t level_count;
	struct jg_entry *_Atomic next[];
};

LIST_HEAD(jg_entry_list, jg_entry);

// Zero is empty.
struct jg_index {
	struct jg_entry *_Atomic first[JG_INDEX_LEVELS];
	uint64_t insertions;
	// Readers count themselves in one of two phases. A removed entry is freed once each count
	// has been zero, so the writer never waits.
	atomic_uint phase, readers[2];
	struct jg_entry *removed, *removed_earlier;
};

void jg_index_deinit(struct jg_index *index);
// Owns `function` if it succeeds. Also gives the entry before the new one, or NULL.
int jg_index_insert(struct jg_index *index, struct jg_function *function, struct jg_entry **ret,
		    struct jg_entry **ret_previous);
// Frees the entry, now or later.
void jg_index_remove(struct jg_index *index, struct jg_entry *entry);
// The entry whose code holds `address`, or NULL.
struct jg_entry *jg_index_find(struct jg_index *index, uint64_t address);

// Without the writer's lock, entries may be used only between these two.
unsigned jg_index_begin_read(struct jg_index *index);
void jg_index_end_read(struct jg_index *index, unsigned phase);
// In the child of a fork, which lacks the threads that were reading.
void jg_index_forget_readers(struct jg_index *index);
