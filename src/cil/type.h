// A type is what a signature can describe: int, List<string>, T[] or a pointer. Types, lists of
// types and signatures are interned in their context (context.h), so two are the same if their
// pointers are equal, and they last as long as the context. Custom modifiers are dropped.
//
// No function here returns a NULL type. One that cannot be loaded is an unknown type, whose `flaw`
// says why.
#pragma once

#include "cil/context.h"

struct cil_types {
	uint32_t len, size; // `size` counts the nodes, as in a type
	bool open;
	const struct cil_flaw *flaw;
	const struct cil_type *items[];
};

struct cil_signature {
	uint8_t convention; // enum convention
	uint32_t generic_count;
	uint32_t fixed_count; // of the parameters; a vararg call site has more
	const struct cil_type *result;
	const struct cil_types *params; // without `this`
};

struct cil_type {
	// A primitive is always its own element, however it was named. Any other named type is
	// ELEMENT_CLASS, a value type too. An unknown type is ELEMENT_END.
	enum element element;
	uint32_t number;		       // of a generic parameter; an array's rank
	const struct cil_type *inner;	       // of an array, pointer, byref or pinned type
	struct cil_class *class;	       // of ELEMENT_CLASS and ELEMENT_INSTANCE
	const struct cil_types *arguments;     // of an instance, known or not; else NULL
	const struct cil_signature *signature; // of ELEMENT_FUNCTION
	const char *unknown_name;	       // of ELEMENT_END

	// These are derived from the fields above.
	struct cil_context *context;
	const struct cil_flaw *flaw; // of the type or any of its parts
	uint32_t size;
	bool open; // it mentions a generic parameter
	const struct cil_type *byref;
	const struct cil_types *supertypes;
};

const struct cil_type *cil_primitive(struct cil_context *context, enum element element);
// ELEMENT_VECTOR, ELEMENT_POINTER, ELEMENT_BYREF or ELEMENT_PINNED of `inner`.
const struct cil_type *cil_type_around(enum element element, const struct cil_type *inner);
const struct cil_type *cil_array(const struct cil_type *inner, uint32_t rank);
// ELEMENT_VAR or ELEMENT_METHOD_VAR.
const struct cil_type *cil_generic_param(struct cil_context *context, enum element element,
					 uint32_t number);
// `definition` may also be an instance of it.
const struct cil_type *cil_instance(const struct cil_type *definition,
				    const struct cil_types *arguments);
const struct cil_type *cil_function_pointer(const struct cil_signature *signature);
// The name is copied.
const struct cil_type *cil_unknown_type(struct cil_context *context, const char *name,
					const struct cil_flaw *flaw);
// The type of a class itself, with no arguments. See also cil_typical_type().
const struct cil_type *cil_named_type(struct cil_context *context, struct cil_class *class);

const struct cil_types *cil_types_of(struct cil_context *context,
				     const struct cil_type *const *items, size_t len);
const struct cil_signature *cil_signature_of(struct cil_signature parts);
// Of the result or of any parameter.
static inline const struct cil_flaw *cil_signature_flaw(const struct cil_signature *signature)
{
	return signature->result->flaw ? signature->result->flaw : signature->params->flaw;
}

// What generic parameters stand for. Where a list is NULL, its parameters stay.
struct cil_arguments {
	const struct cil_types *type, *method;
};

const struct cil_type *cil_substitute(const struct cil_type *type, struct cil_arguments arguments);
const struct cil_signature *cil_substitute_signature(const struct cil_signature *signature,
						     struct cil_arguments arguments);
