// The GDB JIT interface. A debugger's cost grows with the square of the number of objects, so
// small objects are merged as they gather. Callers hold the library's lock.
#pragma once

#include "index.h"

enum { JG_GDB_RANKS = 5 };

LIST_HEAD(jg_gdb_objects, jg_gdb_object);

// Zero is empty.
struct jg_gdb {
	struct jg_gdb_objects ranks[JG_GDB_RANKS]; // by how many functions an object has
	size_t rank_sizes[JG_GDB_RANKS];
	struct jg_gdb_objects outdated; // still registered, until the next flush
	struct jg_entry_list waiting;	// in no object yet
	size_t waiting_count;
};

// `previous` comes before `entry` in the index, or is NULL.
void jg_gdb_add(struct jg_gdb *gdb, struct jg_entry *entry, const struct jg_entry *previous);
void jg_gdb_withdraw(struct jg_gdb *gdb, struct jg_entry *entry);
// What cannot be published waits for the next flush.
int jg_gdb_flush(struct jg_gdb *gdb);
void jg_gdb_deinit(struct jg_gdb *gdb);
