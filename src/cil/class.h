// A class is the definition of a named type, be it a class, a struct, an enum or an interface.
// List<T> is one class, while List<int> and List<string> are two types (type.h) that refer to it. A
// class comes from a TypeDef row, or a runtime describes it if it has no metadata.
//
// Classes, and all that these functions return, belong to their context (context.h).
#pragma once

#include "cil/type.h"

struct cil_param {
	const char *name;
	uint32_t flags;			     // enum generic_param_flags
	const struct cil_types *constraints; // may be NULL
};

struct cil_params {
	const struct cil_param *items;
	uint32_t len;
};

// In terms of the class's own generic parameters.
struct cil_class_details {
	const struct cil_type *base;	    // NULL for System.Object and for interfaces
	const struct cil_types *interfaces; // may be NULL
	struct cil_params params;
	const struct cil_type *underlying; // of an enum, else NULL
	bool byref_like;
};

struct cil_class {
	struct cil_module *module;
	uint32_t row; // 0 if a runtime describes it
	const char *space, *name;
	uint32_t flags; // enum class_flags
	struct cil_class *enclosing;
	bool value_type;
	struct cil_class_details details; // read through cil_class_details()

	const struct cil_type *type; // with no arguments
	const struct cil_type *typical;
	bool detailed;
	const struct named_rows *methods, *fields; // see cil_methods_named() below
};

// NULL if there is no such TypeDef row.
struct cil_class *cil_class_at(struct cil_module *module, uint32_t row);
// Finds or adds a class that has no metadata, by a runtime's `handle`. If it is `added`, the caller
// sets everything from `space` to `details`, with memory of the context's arena. Its `type` can be
// used meanwhile, so classes may refer to one another.
struct cil_class *cil_class_describe(struct cil_module *module, uint64_t handle, bool *added);
const struct cil_class_details *cil_class_details(struct cil_class *class);
// Whether it is the core library's System.`name`.
bool cil_class_is(const struct cil_class *class, const char *name);
// As its own code sees it: a generic class is applied to its own parameters.
const struct cil_type *cil_typical_type(struct cil_class *class);

// The definition of a named or primitive type; NULL for any other, or if it is not known.
struct cil_class *cil_class_of(const struct cil_type *type);
// A type of the core library.
const struct cil_type *cil_core_type(struct cil_context *context, const char *space,
				     const char *name);
// A TypeRef row, with forwarders followed.
const struct cil_type *cil_type_of_reference(struct cil_module *module, uint32_t row);
// Of a TypeDef or MethodDef token.
struct cil_params cil_read_params(struct cil_module *module, uint32_t owner);

// A class's members are indexed by name, because a generated class may have tens of thousands.

struct named_row {
	const char *name;
	uint32_t row;
};

struct named_rows {
	const struct named_row *items;
	size_t len;
};

// The rows of the Method or Field table that have this name, in their order. `class` may be NULL.
struct named_rows cil_methods_named(struct cil_class *class, const char *name);
struct named_rows cil_fields_named(struct cil_class *class, const char *name);
