// A variable is an argument or a local of one body of code. Its value moves as the code runs, so it
// has a list of places, each of which holds over a range of the code. Where none holds, it has no
// value: what is in its last place may be stale, or another variable's.
//
// Ranges and registers mean what they mean in DWARF, whatever the runtime and the CPU. A range is
// of offsets in the method, and is looked up at the instruction that is about to run, or in a
// caller's frame at the return address less one.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/reader.h"
#include "base/vec.h"

// Snapshots keep the numbers of the enums here, so a new member goes last.

enum variable_shape {
	SHAPE_UNKNOWN,
	SHAPE_BOOL,
	SHAPE_CHAR, // one code unit: a byte, UTF-16 or UTF-32, by its size
	SHAPE_SIGNED,
	SHAPE_UNSIGNED,
	SHAPE_FLOAT,
	SHAPE_POINTER,	 // an address that no collector knows
	SHAPE_REFERENCE, // to an object, or null
	SHAPE_STRUCT,	 // any other value: its fields are asked for by its type's handle
	SHAPE_COUNT,
};

// An enum has the shape of its underlying type. A variable that is passed by reference has the type
// of what it refers to, and a place that leads there.
struct variable_type {
	const char *name; // as source writes it; NULL if it is not known
	enum variable_shape shape;
	uint32_t size;	 // in bytes; 0 if it is not known
	uint64_t handle; // the runtime's own; 0 if it is not known
};

enum storage_kind {
	STORED_NOWHERE,	    // a part that is lost, or padding
	STORED_IN_REGISTER, // in the low bytes of `reg`
	STORED_AT_REGISTER, // in memory, at `reg` + `offset`
	STORED_AT_CFA,	    // in memory, at the caller's stack pointer before its call + `offset`
	STORED_AT_ADDRESS,  // in memory, at `offset`
	STORED_AS_CONSTANT, // nowhere: it is `offset`
	STORED_AS_COMPUTED, // as the DWARF location `expression` says, which has no pieces
	STORED_KINDS,
};

enum { STORAGE_HOPS_MAX = 4 };

// Where a value, or a part of one, is.
struct storage {
	enum storage_kind kind;
	uint16_t reg;  // DWARF's number
	uint32_t size; // of the part; 0 for the whole value
	int64_t offset;
	struct bytes expression;
	// For each hop, what was reached so far is a pointer, and the value is in memory at that
	// pointer plus the hop. A reference has the one hop 0; a closure's field has its offset.
	uint8_t hop_count;
	int32_t hops[STORAGE_HOPS_MAX];
};

struct offset_range {
	uint32_t start, end;
};

struct variable_place {
	struct offset_range range;
	const struct storage *parts; // from the value's first byte on
	uint32_t part_count;
};

enum variable_kind { VARIABLE_ARGUMENT, VARIABLE_LOCAL };

struct code_variable {
	const char *name; // never NULL: one that the symbols lack is numbered, as `arg1` or `loc0`
	enum variable_kind kind;
	uint32_t inlinee; // the number of the inlined call that it belongs to, or 0
	struct variable_type type;
	// Both lists ascend, and have no overlaps. The first is where source can see the name, and
	// is empty for the whole method. Two variables may have one name if their scopes differ.
	const struct offset_range *scope;
	const struct variable_place *places;
	uint32_t scope_count, place_count;
};

// Arguments in their order, then locals.
struct code_variables {
	VEC_OF(struct code_variable);
	struct arena texts;
	// Why the runtime recorded no places, or only those of arguments at the entry: a sentence
	// that lasts as long as the program. Otherwise NULL.
	const char *why_missing;
};

// The place that holds at `offset`, or NULL.
const struct variable_place *variable_place_at(const struct code_variable *variable,
					       uint32_t offset);
bool variable_is_in_scope(const struct code_variable *variable, uint32_t offset);
