// A component, or code object, is what one run of the compiler makes of a top-level form: its
// constants, and then the instructions of a function with those of its local functions. The error
// traps and slow paths of them all follow at the end, in the part that SBCL calls "elsewhere".
//
// Each function is a method. That of the outermost function covers the rest of the component too,
// as DISASSEMBLE does, so the methods of its local functions lie inside it.
//
// The runtime owns a copy of each component that it has met. Offsets count from its header.
#pragma once

#include "runtime/sbcl/objects.h"

struct lisp_function {
	const char *name;
	uint32_t padding; // where its share begins; data lies between this and `start`
	uint32_t start, end;
	uint32_t elsewhere; // up to the next function's
	uint64_t symbol;    // that is its name, when that was read; or 0
};

// Where a function's frame is, at an instruction that is about to run.
enum frame_phase {
	PHASE_BODY,	// at the frame pointer
	PHASE_ENTRY,	// there too, but the return address is still where the call left it
	PHASE_CALLING,	// the frame pointer is already that of the callee's frame
	PHASE_RETURNED, // it is gone, and only the return address is left
	PHASE_UNKNOWN,
};

struct phase_change {
	uint32_t offset;
	enum frame_phase phase;
};

struct component {
	uint64_t address; // when it was last seen
	uint32_t serial;  // which no other gets
	uint32_t size, text_start, text_end;
	bool is_base;	     // of the image that was loaded, so that it never moves or goes
	bool may_move;	     // it is in dynamic space
	uint32_t seen_after; // how many collections had begun when it was first seen at `address`
	bool is_routines;    // SBCL's assembly routines, which are not laid out as functions are
	const struct source_file *file;	 // NULL if it was compiled from a form alone
	struct lisp_function *functions; // by address
	uint32_t function_count;
	uint32_t outermost;
	const uint8_t *bytes; // all of it, as it was at `address`; NULL for one of the base image
	const struct phase_change *phases; // NULL until they are asked for
	size_t phase_count;
};

// The one whose instructions cover `address` now, or NULL.
struct component *sbcl_component_at(struct sbcl *sbcl, uint64_t address);
// Visits all those of the base image, or all the others.
typedef void component_visit_fn(struct sbcl *sbcl, struct component *component, void *arg);
struct error *sbcl_each_component(struct sbcl *sbcl, bool of_base, component_visit_fn *visit,
				  void *arg);
// Whether `address` is in one of the spaces that hold code.
bool sbcl_is_in_heap(struct sbcl *sbcl, uint64_t address);
// Whether it is at its `address` now.
bool sbcl_component_is_there(struct sbcl *sbcl, const struct component *component);
// Where it is now; 0 if it has been freed. Use it inside sbcl_read_steadily().
uint64_t sbcl_find_component(struct sbcl *sbcl, const struct component *component);
// All of its bytes. NULL if they cannot be read.
const uint8_t *sbcl_component_bytes(struct sbcl *sbcl, struct component *component);
// The function that the code at `offset` belongs to, also in the part "elsewhere".
const struct lisp_function *component_function_at(const struct component *component,
						  uint64_t offset);

// methods.c

// The method's component, with its function in `ret`.
struct component *sbcl_component_of(struct sbcl *sbcl, const struct method *method,
				    const struct lisp_function **ret);
// As the runtime_ops of the same names.
struct error *sbcl_each_method(struct runtime *rt, method_visit_fn *visit, void *arg);
struct error *sbcl_each_precompiled(struct runtime *rt, method_visit_fn *visit, void *arg);
bool sbcl_method_at(struct runtime *rt, uint64_t address, struct method *ret);
bool sbcl_name_method(struct runtime *rt, const struct method *method, struct method_name *name);
bool sbcl_read_code(struct runtime *rt, const struct method *method, uint8_t *out);
void sbcl_describe(struct runtime *rt, const struct method *method,
		   const struct method_query *query, struct method_info *out);

// debug_info.c

struct lisp_functions {
	VEC_OF(struct lisp_function);
};

// Appends the functions of a component of which the place and the sizes are filled, and sets its
// `is_routines`. Names go into `texts`. `path` gets its source file's, if it has one.
bool sbcl_read_functions(struct sbcl *sbcl, struct component *component, struct arena *texts,
			 struct lisp_functions *out, struct strbuf *path);
