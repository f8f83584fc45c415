// The types of a unit, as C would have them: a reference is a pointer to a struct with the object's
// fields, and the elements of an array or a string are that struct's member `items`.
//
// Entries refer to types while they are written, and the types follow at the end of the unit.
#pragma once

#include "output/export/dwarf/entries.h"
#include "runtime/variables.h"

// Zero but for its first three fields.
struct dwarf_types {
	struct dwarf_entries *entries;
	unsigned word_size;
	struct map *unloaded; // as in struct symbol_options
	VEC(struct dwarf_type) types;
	VEC(struct type_use) uses;
	struct bytemap numbers; // of the types, by what tells them apart
};

// Gives the open entry its DW_AT_type, unless the type is void.
void die_type(struct dwarf_types *types, const struct variable_type *type);
// Where the caller finds a result.
enum result_place { RESULT_AS_IN_C, RESULT_IN_WORD, RESULT_AT_ADDRESS, RESULT_NOT_KNOWN };

// As die_type(), with a type that makes a debugger look in that place.
void die_result_type(struct dwarf_types *types, const struct variable_type *type,
		     enum result_place place);
// Writes the types that were referred to, and releases `types`.
void dwarf_types_finish(struct dwarf_types *types);
