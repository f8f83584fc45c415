// A category says what a thread's time is spent on: the program's work, or a service of the runtime
// such as collecting garbage. A runtime tells which of its code and threads stand for which
// category, and which methods are its framework's and not the program's own.
//
// All of it goes by names, and needs no target, so it serves a saved profile too. Ask through
// program/categories.h.
#pragma once

#include <stdbool.h>

enum category {
	CATEGORY_NONE, // nothing is known beyond the kind of the code
	CATEGORY_MANAGED,
	CATEGORY_GC, // with allocation
	CATEGORY_JIT,
	CATEGORY_EXCEPTION,
	CATEGORY_LOCK,
	CATEGORY_RUNTIME,
	CATEGORY_NATIVE,
	CATEGORY_KERNEL,
	CATEGORY_UNKNOWN,
	CATEGORY_COUNT,
};

// NULL for CATEGORY_NONE.
const char *category_name(enum category category);

// Whether it is a job that the runtime does for the program, and not just a kind of code.
static inline bool category_is_service(enum category category)
{
	return category >= CATEGORY_GC && category <= CATEGORY_LOCK;
}

// A list of rules ends with a NULL pattern, and the first rule that matches holds.
struct category_rule {
	const char *pattern; // for fnmatch()
	enum category category;
	const char *activity; // where the category's usual word would mislead; may be NULL
};

// Both may be NULL. The result is zero if no rule matches.
struct category_rule category_rule_for(const struct category_rule *rules, const char *name);

// Any member may be NULL.
struct runtime_categories {
	// For the whole names of methods, stubs, helpers and native functions. A rule covers all
	// that such code calls, up to the program's own code or a rule for CATEGORY_MANAGED, so
	// list only what certainly does nothing else. Where two rules cover a sample, the outer one
	// holds.
	const struct category_rule *functions;
	const struct category_rule *library; // more of the same, which runtimes may share
	const struct category_rule *modules; // by file name, likewise
	// For the threads that the runtime starts for one job, by the kernel's name of at most 15
	// bytes.
	const struct category_rule *threads;
	// Whether a method is the framework's, where describe() does not say (INFO_FRAMEWORK).
	// `module` is NULL if it is not known, as for a call that was inlined.
	bool (*is_framework)(const char *name, const char *module);
	// Whether a source file is the framework's. Few users have those, so they are not missed,
	// and a file of the same name in another folder does not stand in for one.
	bool (*is_framework_source)(const char *path);
};
