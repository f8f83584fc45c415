// These functions give a program's CIL with the types that it refers to, as the checker needs it.
// To show or save IL, program_method_il() is enough. Where the program `lacks_metadata`, these are
// ERR_UNAVAILABLE.
#pragma once

#include "program/program.h"
#include "runtime/il.h"

// `code` is the caller's, and what it points to holds until the next of these calls.
struct error *program_method_cil(struct program *program, struct program_method *method,
				 struct cil_code *code);

struct il_visitor {
	// Each method that was built at run time, compiled or not. May be NULL.
	il_visit_fn *method;
	// Each loaded module that has an image. May be NULL.
	il_module_visit_fn *module;
	void *arg;
	// Each method that an ILGenerator cannot complete. May be NULL.
	draft_visit_fn *draft;
	bool is_quiet; // no warning says what is missing, as the caller can do without
};

// ERR_UNSUPPORTED if none of the program's runtimes has IL.
struct error *program_visit_il(struct program *program, struct il_visitor visitor);
