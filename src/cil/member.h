// A member is a method or a field as an instruction refers to it, with the type arguments applied:
// List<int>.Add, and not List<T>.Add. cil_item_of_token() resolves a token to its member, type,
// signature or string. Members belong to their context (context.h), and last as long as it does.
#pragma once

#include "cil/class.h"

struct cil_method {
	const struct cil_type *owner; // NULL for a DynamicMethod
	const char *name;
	uint32_t flags, impl_flags;	      // enum member_flags, enum method_impl_flags
	const struct cil_signature *declared; // in terms of its type's and its own parameters
	struct cil_params params;	      // its own generic parameters
	const struct cil_types *arguments;    // for those; NULL if none are given
	struct cil_module *module;	      // NULL if it is not known
	uint32_t row;			      // 0 if it has no metadata
	// With a flaw only `owner`, `name` and the signatures hold: they are the reference's own.
	const struct cil_flaw *flaw;

	const struct cil_signature *signature; // `declared`, with all arguments applied
};

struct cil_field {
	const struct cil_type *owner;
	const char *name;
	uint32_t flags;
	const struct cil_type *declared; // in terms of its type's parameters
	const struct cil_flaw *flaw;	 // as for a method

	const struct cil_type *type; // `declared`, with the owner's arguments applied
};

// These copy `parts` and its name into the context, and work out `signature` or `type`.
const struct cil_method *cil_method_make(struct cil_method parts);
const struct cil_field *cil_field_make(struct cil_field parts);

// A MethodDef or Field row; NULL if there is none. A NULL `owner` means the typical type.
// `arguments` may be NULL.
const struct cil_method *cil_method_at(struct cil_module *module, uint32_t row,
				       const struct cil_type *owner,
				       const struct cil_types *arguments);
const struct cil_field *cil_field_at(struct cil_module *module, uint32_t row,
				     const struct cil_type *owner);
// The first method of this name that `owner` itself declares, or NULL. `declared` may be NULL for
// any signature. The class must have metadata.
const struct cil_method *cil_find_method(const struct cil_type *owner, const char *name,
					 const struct cil_signature *declared);
// One of the methods that the runtime gives every array: Get, Set, Address, or a constructor with
// `count` parameters. NULL for any other name.
const struct cil_method *cil_array_method(const struct cil_type *array, const char *name,
					  uint32_t count);

enum cil_item_kind {
	ITEM_NONE,	 // the token stands for nothing: the IL is at fault
	ITEM_UNREADABLE, // the target's memory could not be read
	ITEM_TYPE,
	ITEM_METHOD,
	ITEM_FIELD,
	ITEM_SIGNATURE,
	ITEM_STRING,
};

// What a token stands for.
struct cil_item {
	enum cil_item_kind kind;
	union {
		const struct cil_type *type;
		const struct cil_method *method;
		const struct cil_field *field;
		const struct cil_signature *signature;
		struct bytes string; // UTF-16 units
	};
};

struct cil_item cil_item_of_token(struct cil_module *module, uint32_t token);
