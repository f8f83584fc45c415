// Through this table a runtime tells how its objects lie in memory, so that general code can name a
// field in a listing, show a variable's value or follow a chain of objects.
//
//	const struct object_type *type = object_type_at(rt, address);
//	const struct object_field *net = type ? object_type_member(type, "Net") : NULL;
//	if (net && net->type->kind == TYPE_FLOAT)
//		target_read(target, address + net->offset, &value, object_type_size(net->type));
//
// A type is known as far as it can be. One that the runtime has not loaded still has its name and
// kind, but no fields. The runtime owns all types, fields and texts until it is closed, and has one
// struct for each type, so pointers to them can be compared.
#pragma once

#include "runtime/runtime.h"

enum object_kind {
	TYPE_OPAQUE, // not even its size is known
	TYPE_VOID,
	TYPE_BOOLEAN,
	TYPE_CHARACTER, // a UTF-16 unit
	TYPE_SIGNED,
	TYPE_UNSIGNED,
	TYPE_FLOAT,
	TYPE_ENUM,
	TYPE_STRUCT, // its fields lie in the variable itself
	TYPE_CLASS,  // a variable of this or the next two kinds holds a reference to an object
	TYPE_STRING,
	TYPE_ARRAY,
	TYPE_BYREF, // the address of a variable, which the collector keeps up to date
	TYPE_POINTER,
};

struct object_type {
	struct runtime *rt;
	enum object_kind kind;
	uint32_t rank;	// of an array
	bool is_sealed; // no type derives from it
	bool is_interface;
	// It is, or is made of, a stand-in for any reference type, as shared generic code has them.
	bool is_shared;
	// An array's element, what a byref or pointer leads to, an enum's integer. Otherwise NULL.
	const struct object_type *inner;
};

struct object_field {
	const char *name; // as in metadata: "<Net>k__BackingField"; empty for an element
	// From where a reference points, or from the start of a struct.
	uint32_t offset;
	const struct object_type *type;
	const struct object_type *owner; // that declares it
	uint8_t first_bit, bit_count;	 // of a bit field, from `offset`; else 0
};

struct enum_member {
	const char *name;
	uint64_t value; // zero-extended
};

struct type_layout {
	// False while the runtime has not loaded the type. It then has no fields, and a struct has
	// no size.
	bool is_known;
	uint32_t size;			  // of a variable of the type
	const struct object_type *parent; // of a class; NULL at the root
	// The instance fields, in the order of their declaration, with the inherited ones first.
	// They may overlap.
	const struct object_field *fields;
	size_t field_count;
	const struct enum_member *members;
	size_t member_count;
	bool is_flags;	       // an enum whose members are meant to be combined
	bool has_bare_members; // an enum whose members are written without its name, as in C
	// Of an array or a string: where its 32-bit count of elements is, and the first of them.
	uint32_t length_offset, elements_offset;
	uint32_t boxed_offset; // of a value type: where an object of it has the value
};

enum { OBJECT_RANK_MAX = 32 };

struct object_array {
	uint64_t length;   // over all dimensions
	uint64_t elements; // the address of the first
	const struct object_type *element;
	uint32_t rank, lengths[OBJECT_RANK_MAX];
};

struct object_types {
	VEC_OF(const struct object_type *);
};

// Zero is empty. No type in it is NULL but `self`.
struct method_types {
	const struct object_type *self; // NULL for a static method; a byref in a struct's
	const struct object_type *result;
	struct object_types parameters, locals; // numbered as in the bytecode, but without `self`
};

// A place in a static field. `type` is NULL if there is none.
struct static_field {
	const struct object_type *type;
	uint32_t inside; // the offset in the field
};

// What a call gives. Zero is not known.
struct call_result {
	const struct object_type *type;
	// Counted from 1: the argument that is a handle of the result's type, as in an allocation.
	unsigned handle_argument;
	bool is_unboxed; // the result is the address of a value of that type
};

// A slot in the table of virtual methods that an object's first word points to. A runtime may split
// the table into chunks, and has pointers to those in its place.
struct virtual_slot {
	int32_t chunk_offset, offset;
};

struct virtual_method {
	struct method_name name;
	const struct object_type *result;
	uint64_t code; // or a stub that leads to it; 0 if there is none
};

// A runtime that has types but no objects gives only `name` and `layout`.
struct await_graph; // runtime/awaits.h

struct runtime_object_ops {
	// The exact type of the object there, or NULL. Arbitrary numbers may be asked about.
	const struct object_type *(*type_at)(struct runtime *rt, uint64_t object);
	const char *(*name)(const struct object_type *type);
	const struct type_layout *(*layout)(const struct object_type *type);
	// Sets `lengths` for an array of several dimensions.
	void (*read_lengths)(struct runtime *rt, uint64_t array, struct object_array *ret);
	// Appends at most `max` UTF-16 units, and gives the string's whole length.
	bool (*read_string)(struct runtime *rt, uint64_t object, uint32_t max, struct strbuf *out,
			    uint32_t *length);
	// Fills the empty `out`, with the type arguments that this code was compiled for. False if
	// its signature is not known.
	bool (*method_types)(struct runtime *rt, const struct method *method, bool with_locals,
			     struct method_types *out);
	// Appends facts about the async methods that are suspended, without a pause. It may be
	// NULL.
	struct error *(*find_awaits)(struct runtime *rt, struct await_graph *out);

	// The rest lets listings follow types through code. Each may be NULL.

	// The type that code means by a number that it passes to a helper, or compares an object's
	// first word with. NULL for any other number.
	const struct object_type *(*type_of_handle)(struct runtime *rt, uint64_t handle);
	struct static_field (*static_at)(struct runtime *rt, uint64_t address);
	// Of a call to or through `value`, which has that name. USE_VALUE is for the record of an
	// interface's method. False leaves it to the signature of the code that the call leads to.
	bool (*call_result)(struct runtime *rt, enum reference_use use, uint64_t value,
			    const char *name, struct call_result *ret);
	// Fills the empty `ret` with what the slot holds in that class, and so in each subclass
	// that does not override it.
	bool (*virtual_method)(const struct object_type *type, struct virtual_slot slot,
			       struct virtual_method *ret);
	bool has_virtual_chunks;
};

// Those that take a runtime also take NULL, and one without the table.

const struct object_type *object_type_at(struct runtime *rt, uint64_t object);
// As source code writes it: "System.Collections.Generic.List<int>".
const char *object_type_name(const struct object_type *type);
// Never NULL.
const struct type_layout *object_type_layout(const struct object_type *type);
// Whether it or one of its parents has this name. Type arguments are left out of the comparison:
// "System.Threading.Tasks.Task" is also Task<int>. `type` may be NULL.
bool object_type_is(const struct object_type *type, const char *name);
// The most derived instance field of this name, or NULL. A prefix "_" or "m_" is ignored on both
// sides, since class libraries change it between versions. `type` may be NULL.
const struct object_field *object_type_member(const struct object_type *type, const char *name);
const char *member_without_prefix(const char *name);
// Appends the name that source code has for it: "Net" for a property's backing field.
void object_field_format(const struct object_field *field, struct strbuf *out);

// A value somewhere in the target's memory. `type` is NULL if there is none.
struct object_place {
	uint64_t address;
	const struct object_type *type;
};

// A field of the object at that address.
struct object_place object_member(struct runtime *rt, uint64_t object, const char *name);
// A field of the struct that is in `place`, or of the object that it refers to.
struct object_place object_place_member(struct object_place place, const char *name);
// What `place` holds, zero-extended, if that is a reference, a pointer or a number; otherwise 0.
uint64_t object_place_read(struct object_place place);
bool object_read_array(struct runtime *rt, uint64_t object, struct object_array *ret);
// An element of an array of references or pointers.
uint64_t object_array_word(struct runtime *rt, const struct object_array *array, uint64_t index);
bool object_read_string(struct runtime *rt, uint64_t object, uint32_t max, struct strbuf *out,
			uint32_t *length);

// Replaces the contents of `out`.
bool method_types_read(struct runtime *rt, const struct method *method, bool with_locals,
		       struct method_types *out);
void method_types_deinit(struct method_types *types);

static inline bool object_type_is_reference(const struct object_type *type)
{
	return type->kind == TYPE_CLASS || type->kind == TYPE_STRING || type->kind == TYPE_ARRAY;
}

uint32_t object_type_size(const struct object_type *type);
