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

#include "arch/arch.h"
#include "base/arena.h"
#include "base/reader.h"
#include "base/strbuf.h"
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
	SHAPE_STRUCT,	 // any other value: `object` has its fields
	SHAPE_COUNT,
};

// An enum has the shape of its underlying type. A variable that is passed by reference has the type
// of what it refers to, and a place that leads there.
struct variable_type {
	const char *name; // as source writes it; NULL if it is not known
	enum variable_shape shape;
	uint32_t size;			  // in bytes; 0 if it is not known
	const struct object_type *object; // runtime/objects.h; NULL in a snapshot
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

static inline bool storage_is_memory(const struct storage *part)
{
	return part->kind >= STORED_AT_REGISTER && part->kind <= STORED_AT_ADDRESS;
}

struct offset_range {
	uint32_t start, end;
};

struct variable_place {
	struct offset_range range;
	const struct storage *parts; // from the value's first byte on
	uint32_t part_count;
};

enum { ARRIVAL_PARTS_MAX = 4 };

// Where an argument is at the method's entry, from which program/arrivals.h follows it.
struct variable_arrival {
	const struct storage *parts; // each in a register or at the CFA; none if it is not known
	uint32_t part_count;
	uint32_t prologue_end; // up to here it cannot change; 0 if that is not known
	bool is_never_assigned;
	// A collector may move what it refers to, and then updates only the copies that are in use.
	bool is_movable;
	bool is_homed; // the first copy that is made of it is its own for the whole method
};

enum variable_kind { VARIABLE_ARGUMENT, VARIABLE_LOCAL };

struct code_variable {
	const char *name; // never NULL: one that the symbols lack is numbered, as `arg1` or `loc0`
	enum variable_kind kind;
	bool is_unnamed; // a local that has only its number, which is of interest only in a place
	// A struct whose fields the compiler treats as variables of their own. Its place holds as
	// long as any of them is there, so the others may be stale.
	bool has_loose_fields;
	// 0 for the method's own, 1 for that of a call which is inlined into it, and so on.
	uint32_t inline_depth;
	struct variable_type type;
	// Both lists ascend, and have no overlaps. The first is where source can see the name, and
	// is empty for the whole method. Two variables may have one name if their scopes differ.
	const struct offset_range *scope;
	const struct variable_place *places;
	uint32_t scope_count, place_count;
	struct variable_arrival arrival;
};

// Arguments in their order, then locals.
struct code_variables {
	VEC_OF(struct code_variable);
	struct arena texts;
	struct variable_type result; // without a name for void, and where it is not known
	// Why the runtime recorded no places, or only those of arguments at the entry: a sentence
	// that lasts as long as the program. Otherwise NULL.
	const char *why_missing;
};

// The place that holds at `offset`, or NULL.
const struct variable_place *variable_place_at(const struct code_variable *variable,
					       uint32_t offset);
bool variable_is_in_scope(const struct code_variable *variable, uint32_t offset);
const char *variable_kind_name(enum variable_kind kind);
// Appends it as an operand is written: "rbx", "[rbp-0x10]", "[[rbp-0x10]+0x8]", "rdi, rsi".
void variable_place_format(const struct arch *arch, const struct variable_place *place,
			   struct strbuf *out);

// The rest is for those who fill the list. `storage` is its `texts`.

struct variable_places {
	VEC_OF(struct variable_place);
};

struct offset_ranges {
	VEC_OF(struct offset_range);
};

struct variable_type variable_type_of(const struct object_type *type);
// Copies the parts. An empty range is left out.
void variable_places_add(struct variable_places *places, struct arena *storage,
			 struct offset_range range, const struct storage *parts, uint32_t count);
// These give the variable a sorted copy of the list, which they empty. Of places that overlap, the
// one that starts first holds.
void variable_take_places(struct code_variable *variable, struct variable_places *places,
			  struct arena *storage);
void variable_take_scope(struct code_variable *variable, struct offset_ranges *scope,
			 struct arena *storage);

// A snapshot keeps the list as a string of numbers and texts, as variables_packed.c writes it.
void code_variables_pack(const struct code_variables *variables, struct strbuf *out);
// Fills the empty `out`, which then points into `packed`. Damage leaves it empty, and gives false.
bool code_variables_unpack(struct bytes packed, struct code_variables *out);
