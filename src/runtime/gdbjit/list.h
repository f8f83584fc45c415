// A consistent copy of the descriptors' lists and their objects, taken while the JIT may be
// changing them.
#pragma once

#include "runtime/gdbjit/descriptor.h"

enum { LIST_ENTRIES_MAX = 1 << 22 };
#define LIST_BYTES_MAX (UINT64_C(2) << 30) // of all objects together

struct copied_entry {
	uint64_t address;
	struct list_entry fields;
	uint8_t *image; // owned; NULL if it is empty or cannot be read
};

enum list_end { LIST_WHOLE, LIST_CYCLE, LIST_UNREADABLE, LIST_TOO_LONG };

struct copied_list {
	struct descriptor_state state;
	VEC(struct copied_entry) entries; // from the head, which is the newest
	enum list_end end;
	uint64_t bad_link;   // where the walk was led last, unless the list is whole
	bool lacks_relevant; // what was last registered is not linked; it is in `entries` anyway
};

// One for each descriptor. Zero is empty.
struct copied_lists {
	VEC_OF(struct copied_list);
};

// Pauses the target only if a list will not hold still.
void lists_copy(const struct runtime_env *env, const struct descriptors *descriptors,
		struct copied_lists *out);
void lists_deinit(struct copied_lists *lists);
// False if the entry itself cannot be read.
bool list_copy_entry(struct target *target, uint64_t address, struct copied_entry *ret);
// The first entry whose `previous` is not the one before it, or NULL.
const struct copied_entry *list_find_bad_back_link(const struct copied_list *list);
