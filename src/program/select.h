// Finds the methods that the user's WHAT words mean: addresses and names.
#pragma once

#include "program/program.h"

enum precompiled_use { PRECOMPILED_NEVER, PRECOMPILED_IF_NO_OTHER, PRECOMPILED_ALWAYS };

struct selector_options {
	enum precompiled_use precompiled;
	bool exact; // no state machines, lambdas and local functions
};

// Remembers, across the processes of one run, which words have matched.
struct selector;

struct selector *selector_create(const char *const *words, size_t count,
				 struct selector_options options);
void selector_destroy(struct selector *selector);

struct selected {
	struct program_method *method;
	uint64_t address; // that selected it; 0 if a name did
};

struct selection {
	VEC_OF(struct selected);
};

// Appends each method once, every version of it, in the order of the words and then by name.
// With no words it selects all.
struct error *selector_apply(struct selector *selector, struct program *program,
			     struct selection *out);
// ERR_NO_MATCH for the words that matched nothing, with the reason or the nearest names.
struct error *selector_check(const struct selector *selector);

// Reads an address in any accepted form. Digits alone are taken the way that is mapped.
bool program_parse_address(struct program *program, const char *word, uint64_t *ret);
