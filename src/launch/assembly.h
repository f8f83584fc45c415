// This maps an assembly's file into memory, for the questions that must be answered before a
// runtime can compile its methods. It reads one module's tables and resolves no reference. The
// struct owns its path and the mapping, which the other fields point into.
#pragma once

#include "cil/image.h"
#include "cil/metadata.h"
#include "runtime/launch.h"

struct assembly_file {
	char *path; // absolute
	struct bytes file;
	struct cil_image image;
	struct metadata md;
};

struct error *assembly_file_open(const char *path, struct assembly_file *ret);
void assembly_file_close(struct assembly_file *assembly);
// All but `helper`. Its texts last as long as `assembly`.
struct compile_session assembly_file_describe(const struct assembly_file *assembly);
// Whether it declares methods for a compiler to refer to, and has none of their code.
bool assembly_file_is_reference_only(const struct assembly_file *assembly);
// A debug build asks the JIT not to optimise. This is the offset in the file of the byte that
// does so, or 0.
size_t assembly_file_find_debug_switch(const struct assembly_file *assembly);
// Whether a MethodDef row is a static constructor, or the module's initializer.
bool assembly_file_is_initializer(const struct assembly_file *assembly, uint32_t row);
// The number of type arguments that a MethodDef row needs, those of its type included.
unsigned assembly_file_arity(const struct assembly_file *assembly, uint32_t row);
// Visits the MethodDef row of each call in that row's IL that stays inside the assembly.
void assembly_file_each_callee(const struct assembly_file *assembly, uint32_t row,
			       void (*visit)(void *arg, uint32_t row), void *arg);

// An inert copy of an assembly can be loaded and compiled without running any of its code. No
// method is called, but runtimes run initializers of their own accord: that of the module, and on
// some runtimes static constructors. The copy differs from the file in a few cells of its tables,
// so its tokens, its IL and its symbol file stay valid.

// What becomes of static constructors. A module initializer is always demoted.
enum constructors {
	CONSTRUCTORS_KEPT,    // for a runtime that leaves them to the compiled code, as a rule
	CONSTRUCTORS_EMPTIED, // they do nothing, and other code still checks that they have run
	CONSTRUCTORS_DEMOTED, // they keep their code, as plain methods that nothing calls
};

struct inert_options {
	enum constructors constructors;
	bool optimised; // even if the file is a debug build
};

struct error *inert_copy_create(const struct assembly_file *assembly, struct inert_options options,
				const char *path);
