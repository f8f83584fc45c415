// What an object's DWARF, versions 2 to 5, says about its functions: units, subprograms, variables
// and inlined calls. Faults are recorded in the object. The entries live in the object's arena;
// a struct debug_info owns only its lists and indexes.
#pragma once

#include "jitobject/lines.h"

enum extent_kind {
	EXTENT_ABSENT,
	EXTENT_SOUND,
	EXTENT_LENGTH_AS_ADDRESS, // DW_AT_high_pc has the form of an address, but is a length
	EXTENT_LENGTH_TOO_EARLY,  // it is a length in a version that knows only addresses
	EXTENT_ADDRESS_AS_LENGTH, // it has the form of a length, but is an address
	EXTENT_BAD_LIST,	  // DW_AT_ranges leads to no whole list
};

// The addresses that an entry claims: DW_AT_low_pc with DW_AT_high_pc, or DW_AT_ranges. They are
// those that the producer meant, also where a debugger reads them otherwise.
struct extent {
	enum extent_kind kind;
	const struct range *ranges;
	size_t count;
};

struct debug_unit {
	uint64_t offset;
	uint64_t language;
	const char *producer; // NULL if it has none
	struct extent extent;
	const struct line_table *lines; // NULL without DW_AT_stmt_list
	bool is_in_aranges;
	bool is_split;		// its entries are in a file of their own
	bool has_stray_entries; // after a root that says it has no children
	bool has_damaged_entries;
	bool is_optimised; // as far as its entries show

	bool has_variables;
};

struct debug_variable {
	const char *name;
	uint64_t offset;
	bool is_parameter;
	bool has_value; // a location or a constant
	bool has_type, type_is_dangling;
	struct bytes expression; // empty unless the location is a single expression
	struct debug_variable *next;
};

struct debug_inlined_call {
	const char *name; // NULL if it is not known
	struct extent extent;
	uint64_t call_file, call_line;
	const struct debug_inlined_call *next; // inner calls come before those that hold them
};

// A function's definition: neither a declaration nor the abstract form of an inlined one.
struct debug_subprogram {
	const struct debug_unit *unit;
	uint64_t offset;
	const char *name, *linkage_name; // either may be NULL
	struct extent extent;
	bool is_artificial; // it has no source, by design
	bool has_frame_base;
	struct bytes frame_base; // empty unless it is a single expression
	struct debug_variable *variables;
	const struct debug_inlined_call *inlined_calls;
};

// The indexes' owners are of the types that their names say.
struct debug_info {
	VEC(struct debug_unit *) units;
	VEC(struct debug_subprogram *) subprograms;
	struct range_index unit_ranges, subprogram_ranges;
	struct range_index unit_aranges; // what .debug_aranges gives to each unit
	struct range_index unit_rows;	 // where each unit's line table has rows
};

void debug_info_read(struct object *object, struct debug_info *ret);
void debug_info_deinit(struct debug_info *info);
bool extent_holds(const struct extent *extent, uint64_t address);
