// The containers that Mono uses throughout, and bulk access to its memory.
#pragma once

#include "runtime/mono/mono.h"

struct mono_words {
	VEC_OF(uint64_t);
};

// Appends `count` words. On failure it appends nothing.
bool mono_read_words(struct mono *mono, uint64_t address, size_t count, struct mono_words *out);
// Makes `count` words, which were copied to `words` as the target has them, 8 bytes each.
void mono_widen_words(const struct mono *mono, uint64_t *words, size_t count);
// The text that a field points to, or "". It lasts as long as `mono`.
const char *mono_kept_text(struct mono *mono, uint64_t record, uint64_t offset);
// Whether a field points to exactly this text.
bool mono_text_is(struct mono *mono, uint64_t record, uint64_t offset, const char *text);

// The value in a GHashTable whose keys are pointers, or 0.
uint64_t mono_hash_find(struct mono *mono, uint64_t table, uint64_t key);
void mono_hash_keys(struct mono *mono, uint64_t table, struct mono_words *out);

// Bytes that never change, from their file where there is one. They last as long as `mono`.
// A `size` of 0 means up to the end of the mapping. Empty if they cannot be read.
struct bytes mono_view(struct mono *mono, uint64_t address, size_t size);

// A copy of the runtime's own variables, for finding those that have no symbol.
struct mono_variables {
	uint64_t start;
	struct mono_words words;
};

void mono_read_variables(struct mono *mono, struct mono_variables *out);
