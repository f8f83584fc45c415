// A compiler is a child process in which a runtime compiles methods of an assembly, and which then
// waits to be read like any other target. It loads only inert copies (launch/assembly.h) of the
// assembly and of those beside it. The child and its temporary folder last until
// compiler_destroy().
#pragma once

#include "launch/assembly.h"

struct compiler;

struct compile_request {
	uint32_t row;		    // of a MethodDef
	const char *type_arguments; // its type's, then its own, as C# writes them; "" for none
	const char *name;	    // for messages
	bool for_initializer;	    // it is a static constructor, or is called by one
	const char *failure;	    // the runtime's reason, or NULL; lasts as long as the compiler
};

struct compile_requests {
	VEC_OF(struct compile_request);
};

struct compiler_options {
	const struct runtime_ops *runtime; // NULL for the one that the assembly was built for
	uint64_t patience_ns;		   // for its start, and for each method
	struct diagnostics *diagnostics;
};

// Returns when every request has been compiled or has its `failure`.
struct error *compiler_start(const struct assembly_file *assembly,
			     const struct compiler_options *options,
			     struct compile_requests *requests, struct compiler **ret);
pid_t compiler_pid(const struct compiler *compiler);
// The name of the module in which the requests `for_initializer` were compiled. If that is not the
// file's own name, the static constructors of the module that has this are empty stand-ins.
const char *compiler_initializers_module(const struct compiler *compiler);
// Ends the child and whatever it started.
void compiler_destroy(struct compiler *compiler);
