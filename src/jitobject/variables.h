// The variables of one function, with their scopes, locations and types. Few commands need these,
// so they are read apart from the rest of the DWARF, and only when they are asked for. All that is
// handed out lives in the object's arena.
#pragma once

#include "jitobject/info.h"

enum debug_type_kind {
	DEBUG_TYPE_UNKNOWN,
	DEBUG_TYPE_BASE,
	DEBUG_TYPE_ENUM,
	DEBUG_TYPE_POINTER, // also a C++ reference
	DEBUG_TYPE_STRUCT,  // also a class or a union
	DEBUG_TYPE_ARRAY,
};

// A field, or a constant of an enum.
struct debug_member {
	const char *name; // "" if it has none
	const struct debug_type *type;
	uint64_t number;    // a field's offset in bits, or the constant
	uint64_t bit_count; // of a bit field, else 0
};

// A typedef or a qualified type is a copy of what it stands for, under its own name.
struct debug_type {
	const char *name; // as C writes it
	enum debug_type_kind kind;
	uint64_t size;			// 0 if it is not known
	uint64_t encoding;		// DW_ATE_*, of a base type or an enum
	const struct debug_type *inner; // an array's element, or what a pointer leads to
	uint64_t length;		// of an array
	const struct debug_member *members;
	size_t member_count;
};

struct debug_location {
	struct range range;
	struct bytes expression;
};

struct scoped_variable {
	const char *name;
	bool is_parameter;
	bool has_list; // otherwise its one location is claimed for the whole of its scope
	uint32_t inline_depth;
	const struct debug_type *type; // never NULL
	struct extent scope;	       // has no ranges for the whole function
	const struct debug_location *locations;
	size_t location_count;
};

struct scoped_variables {
	VEC_OF(struct scoped_variable);
};

// The object must outlive the reader.
struct variable_reader *variable_reader_create(struct object *object);
void variable_reader_destroy(struct variable_reader *reader);
// Appends them in the order of their entries. A constant is given as an expression.
void variable_reader_read(struct variable_reader *reader, const struct debug_subprogram *subprogram,
			  struct scoped_variables *out);
