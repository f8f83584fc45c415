// A JIT tells debuggers of its code by registering small ELF objects through the GDB JIT interface.
// A description is all that is read of one such object: its functions, their DWARF and their unwind
// entries. This is the header that other folders start from.
//
//	TRY(description_read(image, &description));
//	vec_each (function, &description.functions)
//		show(function->name, function->range);
//	description_deinit(&description);
//
// Everything that it points to lies in the image or belongs to the description.
#pragma once

#include "jitobject/info.h"
#include "native/cfi.h"

// A function, from the object's symbols and its subprograms together. Where the two disagree, or a
// symbol is written in the wrong way, it is where the producer meant it to be.
struct object_function {
	const char *name; // as it is written, perhaps mangled; NULL if it has none
	struct range range;
	bool end_is_known;			   // otherwise it reaches to the next function
	const struct object_symbol *symbol;	   // NULL if it has none
	const struct debug_subprogram *subprogram; // likewise; it may lack or misstate the range
};

// By address, one for each address: aliases are left out.
struct object_functions {
	VEC_OF(struct object_function);
};

// An unwind entry of .eh_frame or .debug_frame.
struct frame_entry {
	struct cfi_program program;
	const struct object_section *section;
	bool is_pc_relative, is_text_relative;
};

struct description {
	struct object object;
	struct debug_info info;
	struct object_functions functions;
	struct range_index frames; // of struct frame_entry
};

// `image` must outlive the description. Errors are those of object_open().
struct error *description_read(struct bytes image, struct description *ret);
void description_deinit(struct description *description);

// The unit whose line table has rows for the function, preferring its subprogram's; or NULL.
const struct debug_unit *description_unit_with_rows(const struct description *description,
						    const struct object_function *function);
// The bytes that the object itself has for the function; empty if it has not all of them.
struct bytes object_function_code(const struct object_function *function,
				  const struct object *object);

// Steps of description_read(). Each fills the empty `out`.
void object_list_functions(const struct object *object, const struct debug_info *info,
			   struct object_functions *out);
void object_read_frames(struct object *object, struct range_index *out);
