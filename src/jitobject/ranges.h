// Ranges of addresses, and an index that finds which of many holds an address.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

struct range {
	uint64_t start, end;
};

static inline bool range_holds(struct range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

static inline bool range_overlaps(struct range a, struct range b)
{
	return a.start < b.end && b.start < a.end;
}

// An end that would wrap is the greatest address.
static inline struct range range_of(uint64_t start, uint64_t size)
{
	return (struct range){start, start + size < start ? UINT64_MAX : start + size};
}

struct indexed_range {
	struct range range;
	const void *owner;
	size_t furthest; // the index, up to this one, of the range that ends last
};

// Add all, sort once, then search. Ranges may overlap. Zero is empty.
struct range_index {
	VEC_OF(struct indexed_range);
};

// An empty range is left out.
void range_index_add(struct range_index *index, struct range range, const void *owner);
void range_index_sort(struct range_index *index);
// The number of ranges that start at or before `address`.
size_t range_index_rank(const struct range_index *index, uint64_t address);
// A range that holds `address`, the one that starts last if that does; NULL if none does.
const struct indexed_range *range_index_find(const struct range_index *index, uint64_t address);
