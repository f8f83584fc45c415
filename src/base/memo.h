// A memo is a small cache of the latest answers to a question that is asked again and again, such
// as which method has an address. A new answer replaces whichever had its slot, so finding one
// costs a single probe. It does not own what an answer points to. Zero is empty.
#pragma once

#include "base/map.h"

enum { MEMO_BITS = 10 };

struct memo_key {
	uint64_t subject, detail;
	uint64_t generation; // of what the answer was worked out from; never 0
};

struct memo {
	struct memo_entry {
		struct memo_key key;
		union map_value answer;
	} entries[1 << MEMO_BITS];
};

static inline struct memo_entry *memo_entry_for(struct memo *memo, struct memo_key key)
{
	return &memo->entries[(key.subject ^ key.detail) * HASH_MULTIPLIER >> (64 - MEMO_BITS)];
}

// NULL if it is not remembered.
static inline const union map_value *memo_find(struct memo *memo, struct memo_key key)
{
	const struct memo_entry *entry = memo_entry_for(memo, key);
	bool is_known = entry->key.subject == key.subject && entry->key.detail == key.detail &&
			entry->key.generation == key.generation;
	return is_known ? &entry->answer : NULL;
}

static inline void memo_put(struct memo *memo, struct memo_key key, union map_value answer)
{
	*memo_entry_for(memo, key) = (struct memo_entry){key, answer};
}
