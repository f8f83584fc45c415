// --method and --exact, for the commands whose words are targets and not names.
#pragma once

#include "cli/session.h"
#include "select/select.h"

#define OPTION_METHOD                                                                              \
	{                                                                                          \
		"method", "WHAT", "only these methods; may be repeated", 'm'                       \
	}
#define OPTION_EXACT                                                                               \
	{                                                                                          \
		"exact", NULL, "leave out a method's state machine, lambdas and local functions",  \
			0                                                                          \
	}

struct method_option {
	VEC(const char *) words;
	struct selector *selector; // of all methods if there are no words
};

void method_option_init(struct method_option *option, const struct invocation *call,
			enum precompiled_use precompiled);
void method_option_deinit(struct method_option *option);
struct session_words method_option_words(const struct method_option *option);
// Visits the last TARGET or one process of `-- PROGRAM`; of an assembly, those methods.
struct error *method_option_visit(const struct method_option *option, struct invocation *call,
				  session_visit_fn *visit, void *arg);
// Appends the methods, by address. A word that matches nothing is an error.
struct error *method_option_select(const struct method_option *option, struct program *program,
				   struct method_list *out);
