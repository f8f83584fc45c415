// A visit runs a command's function on each program that the command line names: its TARGET, or the
// processes of `-- PROGRAM`. session/ does the opening and launching; this adds the options that
// control it, and the parts of the output that all commands share.
#pragma once

#include "cli/command.h"
#include "select/select.h"

struct launch_options;
struct session_launch;

// Fills call->session from the command's description and the options that were given.
void visit_read_options(struct invocation *call);

// The command's words after its TARGET: all of them with `-- PROGRAM`.
struct session_words words_after_target(const struct invocation *call);

// The program is lent for the length of the call.
typedef struct error *visit_fn(struct invocation *call, struct program *program, void *arg);

// With --json the array `list_key` is open during the visits, and a launch writes "program" after
// it. A NULL `list_key` means that the command makes one result, so only one process is visited.
struct error *visit_programs(struct invocation *call, const char *list_key, visit_fn *visit,
			     void *arg);
// The usage error for a command that was given no target.
struct error *visit_lacks_target(struct invocation *call);
// For `-- PROGRAM` only. `refused` may be NULL; it is called whenever a JIT gives up on a method.
struct error *visit_launch(struct invocation *call, const char *list_key, visit_fn *visit,
			   visit_fn *refused, void *arg);
// The first and last steps of that. `seconds` is a limit like --after, or 0.
struct error *visit_start_launch(struct invocation *call, struct launch_options options,
				 double seconds, struct session_launch *run);
struct error *visit_finish_launch(struct invocation *call, struct session_launch *run);

// Where `-- PROGRAM` may give several processes, a line of text that says which one follows.
void visit_print_process(struct invocation *call, struct program *program);
// With --json, adds the process to the open array, for a command whose results come after it.
void visit_put_process(struct invocation *call, struct program *program);

// --method and --exact, for the commands whose words are targets and not names.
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
				  visit_fn *visit, void *arg);
// Appends the methods, by address. A word that matches nothing is an error.
struct error *method_option_select(const struct method_option *option, struct program *program,
				   struct method_list *out);
