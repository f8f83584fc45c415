// These are the questions about types that a listing asks while it follows them through code
// (runtime/objects.h). The same ones come up in method after method, so the program keeps the
// answers, and owns them.
//
// A snapshot has no types. It has the names that listings found with them.
#pragma once

#include "program/program.h"
#include "runtime/objects.h"

// The runtime that knows the types in the method's code, or NULL.
struct runtime *program_typed_runtime(struct program *program, const struct program_method *method);

// What a pointer points into.
enum pointee {
	POINTEE_OBJECT,
	POINTEE_VARIABLE,
	POINTEE_ELEMENT, // some element of an array or string of that type
};

struct member {
	const char *name; // "Cart.Net", "element of int[]"; NULL for a variable as a whole
	const char *path; // as it would follow a variable's name: ".Net", "[]"
	// If the bytes are all of one number, reference or pointer: its type. Otherwise NULL.
	const struct object_type *type;
};

// What holds the `size` bytes at `offset`. A size of 0 asks what starts there. NULL unless there
// is just one answer.
const struct member *program_member_at(struct program *program, const struct object_type *type,
				       enum pointee pointee, int64_t offset, uint32_t size);

struct static_variable {
	struct static_field field;
	bool holds_delegate; // for good: see ASK_DELEGATE
};

// NULL if no static field is there.
const struct static_variable *program_static_at(struct program *program, struct runtime *rt,
						uint64_t address);
// The arguments are as for the runtime's call_result(). `callee` is what the call leads to.
const struct call_result *program_call_result(struct program *program, struct runtime *rt,
					      enum reference_use use, uint64_t value,
					      struct reference callee);

enum operand_name_kind {
	NAME_FIELD,
	NAME_FLOAT_FIELD, // one that is accessed whole
	NAME_CALLEE,
	NAME_VIRTUAL_CALLEE, // or an override of it
	NAME_KINDS,
};

// A name that follows from the types in a method's code.
struct operand_name {
	uint32_t offset; // of the instruction
	enum operand_name_kind kind;
	const char *text; // "Cart.Net"; like `path`, it lasts as long as the program
	// The end of that which stays when a type is renamed: ".Net". NULL for a static or a callee
	// that is called directly.
	const char *path;
	// The base register of the memory operand points to the start of what has that path.
	bool is_from_start;
	uint64_t code; // that a callee has, or 0
};

struct operand_names {
	VEC_OF(struct operand_name);
};

struct virtual_callee {
	struct operand_name name;
	const struct object_type *result; // may be NULL
};

// NULL if the type has no such slot.
const struct virtual_callee *program_virtual_callee(struct program *program,
						    const struct object_type *type,
						    struct virtual_slot slot);

// Those that a snapshot has for the method. NULL if there are none.
const struct operand_names *program_saved_names(struct program *program,
						const struct program_method *method);
