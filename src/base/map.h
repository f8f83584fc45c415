// Maps are hash tables from a number, or from a run of bytes, to a number or a pointer. A table
// does not own what its values point to. Zero is empty.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

union map_value {
	uint64_t number;
	void *pointer;
	const char *text;
};

struct map_slot {
	uint64_t key;
	union map_value value;
	bool used;
};

struct map {
	struct map_slot *slots; // `cap` of them; walk those that are `used` to visit every entry
	size_t len, cap;
};

// NULL if absent. A value's address holds until the table next changes.
union map_value *map_find(const struct map *map, uint64_t key);
// Finds the key, or adds it with a zero value. `added` may be NULL.
union map_value *map_insert(struct map *map, uint64_t key, bool *added);
void map_remove(struct map *map, uint64_t key);
void map_deinit(struct map *map);

struct bytemap_entry {
	union map_value value;
	size_t len;
	char key[]; // followed by a NUL
};

struct bytemap {
	struct bytemap_slot *slots;
	struct arena entries;
	size_t len, cap;
};

// Keys are copied. Entries never move, so `key` serves as an interned text.
struct bytemap_entry *bytemap_find(const struct bytemap *map, const void *key, size_t len);
struct bytemap_entry *bytemap_insert(struct bytemap *map, const void *key, size_t len, bool *added);
// The table's own copy of `text`; NULL passes through.
const char *bytemap_intern(struct bytemap *map, const char *text);
void bytemap_deinit(struct bytemap *map);

#define HASH_MULTIPLIER UINT64_C(0x9e3779b97f4a7c15) // 2^64 divided by the golden ratio

uint64_t hash_number(uint64_t value);
uint64_t hash_bytes(const void *data, size_t len);
