// Mono's sorted tables of code, one for each domain. They change whenever a thread compiles, and
// are read while it does.
#pragma once

#include "runtime/mono/memory.h"

// A MonoJitInfo.
struct mono_entry {
	uint64_t info;	// its address
	uint64_t owner; // a MonoMethod; a trampoline's MonoTrampInfo; an AOT module's MonoImage
	uint64_t start;
	uint32_t size, flags, unwind_index;
	uint64_t domain; // 0 if it was read by its address
};

// False for a tombstone, for a jump trampoline, and for what cannot be an entry.
bool mono_read_entry(struct mono *mono, uint64_t info, struct mono_entry *ret);
bool mono_read_jump_trampoline(struct mono *mono, uint64_t info, struct mono_entry *ret);
// An entry of any domain that has code from `address` up to `end`.
bool mono_entry_within(struct mono *mono, uint64_t address, uint64_t end, struct mono_entry *ret);

static inline bool mono_entry_at(struct mono *mono, uint64_t address, struct mono_entry *ret)
{
	return mono_entry_within(mono, address, address + 1, ret);
}

// The code that calls of a MonoMethod go to in a domain.
bool mono_entry_of_method(struct mono *mono, uint64_t domain, uint64_t method,
			  struct mono_entry *ret);

// Appends the address of each MonoJitInfo in the table at `field` of a domain. This is one
// unchecked pass: false means that the table was seen to change or to be damaged.
bool mono_copy_table(struct mono *mono, uint64_t domain, unsigned field, struct mono_words *out);
// Appends those of all domains, as they were at one moment. It pauses the target only if the
// tables will not hold still.
struct error *mono_copy_tables(struct mono *mono, struct mono_words *out);

// Whether they still hold exactly these.
bool mono_tables_are(struct mono *mono, const struct mono_words *infos);

// The length of the epilogue and all that follows it; 0 if that is not recorded.
uint32_t mono_entry_epilogue_size(struct mono *mono, const struct mono_entry *entry);
