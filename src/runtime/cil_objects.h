// This is the part of runtime/objects.h that .NET and Mono have in common. What a type is comes
// from metadata, through cil/, so it is known whether the runtime has loaded it or not. Only where
// its fields lie comes from the runtime, which calls its record of a loaded type a handle.
#pragma once

#include "cil/code.h"
#include "runtime/objects.h"

struct placed_field {
	const struct cil_field *field;
	uint32_t offset; // as in struct object_field
};

struct placed_fields {
	VEC_OF(struct placed_field);
};

struct cil_layout_reader {
	uint32_t box_header, string_length, string_units, array_length, array_elements;
	uint32_t dimension_size; // if the bounds of an array lie before its elements
	// The handle of a class, or of a generic one's definition. 0 if it is not loaded.
	uint64_t (*find_class)(struct runtime *rt, const struct cil_class *class);
	// Calls cil_objects_add_instance() for the loaded instances of generic types.
	void (*list_instances)(struct runtime *rt);
	const struct cil_type *(*type_of)(struct runtime *rt, uint64_t handle);
	uint64_t (*parent_of)(struct runtime *rt, uint64_t handle);
	// Appends the instance fields that the type itself declares, as members of `owner`, and
	// gives the size of a struct. False if the runtime has not laid it out yet.
	bool (*read_fields)(struct runtime *rt, uint64_t handle, const struct cil_type *owner,
			    struct placed_fields *out, uint32_t *size);
	// The slot of a virtual MethodDef row of the class with that handle; negative if it has
	// none yet.
	int32_t (*slot_of)(struct runtime *rt, uint64_t definition, uint32_t row);
};

struct cil_objects *cil_objects_create(struct runtime *rt, const struct cil_layout_reader *reader);
void cil_objects_destroy(struct cil_objects *objects);
void cil_objects_add_instance(struct cil_objects *objects, uint64_t definition, uint64_t handle);
// What was not loaded is looked for again, when it is next asked for.
void cil_objects_expect_new_types(struct cil_objects *objects);

// Never NULL. A generic parameter is taken for a reference, as in Mono's shared code.
const struct object_type *cil_object_type(struct cil_objects *objects, const struct cil_type *type);
// Never NULL.
const struct object_type *cil_object_type_of_handle(struct cil_objects *objects, uint64_t handle);
const struct cil_type *cil_type_of_object_type(const struct object_type *type);

// Fills the empty `out`. `locals` may be NULL. With `is_exact`, `method` has the type arguments
// that the code was compiled for; otherwise its generic parameters may stand for anything.
bool cil_method_types(struct cil_objects *objects, const struct cil_method *method, bool is_exact,
		      const struct cil_types *locals, struct method_types *out);

// The handle of the type or, failing that, of an instance that shares its code. 0 if neither is
// loaded.
uint64_t cil_objects_handle(const struct object_type *type);
// Fills all but the code of the empty `ret`, and gives the method. NULL if no method of the class
// or its parents is known to have the slot.
const struct cil_method *cil_virtual_method(const struct object_type *type, uint32_t slot,
					    struct virtual_method *ret);

// A helper of the runtime, by how its name starts. A list ends with a NULL one.
struct typed_helper {
	const char *prefix;
	struct call_result result;
};

bool typed_helper_find(const struct typed_helper *helpers, const char *name,
		       struct call_result *ret);

// As the runtime_object_ops of the same names.
const char *cil_objects_name(const struct object_type *type);
const struct type_layout *cil_objects_layout(const struct object_type *type);
