// A selector finds the methods that the user's WHAT words mean. A word is an address, or a pattern
// for names (pattern.h).
//
//	struct selector *selector = selector_create(words, count, options);
//	err = selector_apply(selector, program, &methods); // for each process
//	err = selector_check(selector);                    // did every word match somewhere?
//	selector_destroy(selector);
//
// The words must outlive the selector. The methods that it finds are the program's.
#pragma once

#include "program/program.h"

// A glob that names a type or a namespace takes precompiled methods even where others match.
enum precompiled_use { PRECOMPILED_NEVER, PRECOMPILED_IF_NO_OTHER, PRECOMPILED_ALWAYS };

struct selector_options {
	enum precompiled_use precompiled;
	bool replaced_versions; // the precompiled code of a method that was compiled again too
	bool native_functions;	// an address may select one
	bool exact;		// no state machines, lambdas and local functions
};

// Remembers, across the processes of one run, which words have matched.
struct selector;

struct selector *selector_create(const char *const *words, size_t count,
				 struct selector_options options);
void selector_destroy(struct selector *selector);

// Appends each method once, every version of it, in the order of the words and then by name.
// With no words it selects all, by address.
struct error *selector_apply(struct selector *selector, struct program *program,
			     struct method_list *out);
// The address that selected `method` in the latest selector_apply(), or 0 if a name did.
uint64_t selector_address_of(const struct selector *selector, const struct program_method *method);
// ERR_NO_MATCH for the words that matched nothing, with the reason or the nearest names.
struct error *selector_check(const struct selector *selector);

// Methods of one name are in the order of their addresses.
void method_list_sort_by_name(struct program *program, struct method_list *list);
