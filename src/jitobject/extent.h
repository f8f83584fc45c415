// The addresses that an entry claims: DW_AT_low_pc with DW_AT_high_pc, or DW_AT_ranges.
#pragma once

#include "jitobject/ranges.h"

struct entries;
struct debug_entry;
struct entry_unit;

enum extent_kind {
	EXTENT_ABSENT,
	EXTENT_SOUND,
	EXTENT_LENGTH_AS_ADDRESS, // DW_AT_high_pc has the form of an address, but is a length
	EXTENT_LENGTH_TOO_EARLY,  // it is a length in a version that knows only addresses
	EXTENT_ADDRESS_AS_LENGTH, // it has the form of a length, but is an address
	EXTENT_BAD_LIST,	  // DW_AT_ranges leads to no whole list
};

// The ranges are those that the producer meant, also where a debugger reads them otherwise.
struct extent {
	enum extent_kind kind;
	const struct range *ranges;
	size_t count;
};

struct extent extent_read(struct entries *entries, const struct entry_unit *unit,
			  const struct debug_entry *entry);
bool extent_holds(const struct extent *extent, uint64_t address);
