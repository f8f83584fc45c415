// An assembly's file, as far as having its methods compiled needs it.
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
// It declares methods for a compiler to refer to, and has none of their code.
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
