// A copy of an assembly that a runtime can load and compile without running any of its code.
//
// Nothing of a method is called, but runtimes run initializers of their own accord: that of the
// module, and on some runtimes static constructors. The copy differs from the file in a few cells
// of its tables, so every token, every method's IL and the symbols still hold.
#pragma once

#include "launch/assembly.h"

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
