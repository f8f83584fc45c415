// The state of the back end, which the files of this folder share.
#pragma once

#include "jitobject/description.h"
#include "jitobject/variables.h"
#include "runtime/code_map.h"
#include "runtime/gdbjit/registry.h"
#include "runtime/launch.h"
#include "runtime/objects.h"
#include "runtime/stack.h"

// What has been made of one object of the registry.
struct known_object {
	const struct jit_object *object;
	size_t first_entry, entry_count; // its functions in the code map
	bool is_retired;
	struct description *description;   // NULL until more than a name is asked for
	struct variable_reader *variables; // NULL until those are
};

struct described_code {
	struct code_map_entry base;
	uint32_t object, function; // indexes
};

struct string_section {
	uint64_t address, size;
	size_t object; // an index
};

struct gdbjit {
	struct code_map code_map;
	struct descriptors descriptors;
	struct copied_lists lists; // as last read, without their images
	struct registry *registry; // `own_registry`, or that of a launch
	struct registry own_registry;
	bool is_file;
	size_t damaged_objects;
	struct error *other_cpu; // why objects were left out, or NULL
	bool saw_every_call;	 // to the hook, since the process began
	VEC(struct known_object) known;
	VEC(struct string_section) strings;
	size_t strings_indexed; // of the known objects
	struct map types;	// struct object_type, by struct debug_type
};

struct gdbjit *gdbjit_create(const struct runtime_env *env);
// Brings `lists` and the registry up to date.
void gdbjit_read_lists(struct gdbjit *jit);
// The method's function, in its object's description.
const struct object_function *gdbjit_function_of(struct runtime *rt, const struct method *method,
						 const struct description **description);

struct error *gdbjit_collect(struct runtime *rt, struct artifacts *out);
bool gdbjit_read_code(struct runtime *rt, const struct method *method, uint8_t *out);
void gdbjit_describe(struct runtime *rt, const struct method *method,
		     const struct method_query *query, struct method_info *out);
bool gdbjit_name_reference(struct runtime *rt, enum reference_use use, uint64_t value,
			   struct strbuf *out);
struct code_constant gdbjit_find_constant(struct runtime *rt, struct constant_query query,
					  struct arena *storage);
void gdbjit_read_variables(struct runtime *rt, const struct method *method,
			   struct code_variables *out);
const struct object_type *gdbjit_object_type(struct gdbjit *jit, const struct debug_type *type);
extern const struct runtime_object_ops gdbjit_object_ops;
extern const struct runtime_stack_ops gdbjit_stack_ops;
extern const struct runtime_launch_ops gdbjit_launch_ops;
