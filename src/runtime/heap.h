// A heap walk visits the objects of a collected heap while its program runs on. It streams the
// memory through one buffer, and knows of an object only that its first word stands for its type,
// which gives its size. A runtime says where the objects are, through a struct heap.
#pragma once

#include "runtime/runtime.h"

enum heap_part { HEAP_OLD, HEAP_YOUNG, HEAP_PARTS };

// Numbers that change with collections, and mean nothing by themselves.
struct heap_epoch {
	uint64_t any; // with every collection
	uint64_t old; // with one that may add to the old part, or move or free some of it
	bool is_collecting;
	bool is_sweeping; // beside the program: dead objects in the old part may refer to freed
			  // ones
};

struct object_shape {
	uint32_t base_size, element_size;
	uint32_t length_offset; // of a 32-bit count of elements
};

struct heap_walk;

// A runtime puts this first in what it has found out about its collector.
struct heap {
	struct runtime *rt;
	uint64_t type_mask; // the bits of an object's first word that are not the collector's
	struct heap_epoch (*read_epoch)(struct heap *heap);
	// False unless objects start with that word.
	bool (*read_shape)(struct heap *heap, uint64_t type_word, struct object_shape *ret);
	// Calls heap_walk_range() or heap_walk_object() for all of that part.
	void (*walk)(struct heap *heap, enum heap_part part, struct heap_walk *walk);
};

struct heap_visitor {
	// Asked once for each type. What it gives is passed to visit(); NULL skips the type.
	const void *(*choose)(void *arg, uint64_t object);
	// `bytes` are the object's, without its elements.
	void (*visit)(void *arg, const void *choice, uint64_t object, struct bytes bytes);
	void *arg;
};

// One walk can be run again and again, and remembers the types.
struct heap_walk *heap_walk_create(struct heap *heap, struct heap_visitor visitor);
void heap_walk_destroy(struct heap_walk *walk);
// False if some of the part could not be walked.
bool heap_walk_run(struct heap_walk *walk, enum heap_part part);
// What choose() gave for the type of the object that is there now, or NULL.
const void *heap_walk_choice_at(struct heap_walk *walk, uint64_t object);

// The rest is for a runtime's walk().

// For the progress report.
void heap_walk_expect(struct heap_walk *walk, uint64_t bytes);
// Objects that follow one another, with only zeros between them.
void heap_walk_range(struct heap_walk *walk, uint64_t start, uint64_t end);
// The bytes there, which last until the next read; NULL if they cannot be read.
const uint8_t *heap_walk_read(struct heap_walk *walk, uint64_t address, size_t size);
// An object in such bytes, with the size of its slot.
void heap_walk_object(struct heap_walk *walk, uint64_t object, struct bytes slot);
// Says that some objects were missed.
void heap_walk_miss(struct heap_walk *walk);

static inline uint64_t heap_word(const uint8_t *bytes)
{
	uint64_t word;
	memcpy(&word, bytes, sizeof(word));
	return word;
}
