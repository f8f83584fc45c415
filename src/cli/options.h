// The options of commands: how they are declared, parsed and read.
//
// An option is a constant object, and a command lists the objects that it takes:
//
//	static const struct option_spec opt_top = {"top", "N", "how many to show", 0};
//	const struct command top_command = {..., .options = OPTION_LIST(&opt_top, &opt_exact)};
//	...
//	TRY(option_integer(call, &opt_top, 1, 100, &top));
//
// Code refers to the object and never to its name, so a misspelt option does not compile. Reading
// one that the command does not list fails an assertion. Values point into argv.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct command;
struct invocation;
struct reference_list;

struct option_spec {
	const char *name; // without its dashes
	// NULL for a flag. Otherwise a placeholder ("FILE"), or the choices ("name|size|address").
	const char *value;
	const char *help;
	char letter; // its short form, or 0
};

#define OPTION_LIST(...) ((const struct option_spec *const[]){__VA_ARGS__, NULL})

// A command's own options, those that come with the kinds of target it takes, and the common ones.
enum option_group { OPTIONS_OWN, OPTIONS_LAUNCH, OPTIONS_COMPILE, OPTIONS_COMMON, OPTION_GROUPS };

// OPTIONS_LAUNCH, OPTIONS_COMPILE and OPTIONS_COMMON, in this order.
extern const struct option_spec opt_after, opt_keep_running, opt_process;
extern const struct option_spec opt_runtime;
extern const struct option_spec opt_json, opt_output, opt_color, opt_sysroot, opt_source_dir,
	opt_dac, opt_help;
// For commands to list among their own.
extern const struct option_spec opt_method, opt_exact, opt_reference, opt_explain, opt_syntax,
	opt_save, opt_sampled_thread, opt_with_data, opt_no_source;

// A NULL-ended list, which is empty where the command has none.
const struct option_spec *const *options_of(const struct command *command, enum option_group group);
bool command_takes(const struct command *command, const struct option_spec *option);

#define each_option_in(spec, list)                                                                 \
	for (const struct option_spec *const *at = (list), *(spec); ((spec) = *at); at++)
#define each_option(spec, command)                                                                 \
	for (enum option_group group = OPTIONS_OWN; group < OPTION_GROUPS; group++)                \
		each_option_in (spec, options_of(command, group))

// Goes on after an error and returns the first, so that a later --json still takes effect.
struct error *options_parse(struct invocation *call, char **words);

// If an option is given several times, the last wins.
bool option_given(const struct invocation *call, const struct option_spec *option);
// NULL if it was not given.
const char *option_text(const struct invocation *call, const struct option_spec *option);
// The index among the choices, which the parser has checked; `absent` if it was not given.
int option_choice(const struct invocation *call, const struct option_spec *option, int absent);
// These leave `value` alone if the option was not given.
struct error *option_integer(const struct invocation *call, const struct option_spec *option,
			     long min, long max, long *value);
struct error *option_seconds(const struct invocation *call, const struct option_spec *option,
			     double *value);
// Each value of an option that may be repeated; start `cursor` at 0. NULL at the end.
const char *option_next(const struct invocation *call, const struct option_spec *option,
			size_t *cursor);

// Appends each --reference. A path that does not exist is an error, because a typing mistake would
// otherwise show only as unchecked bodies.
struct error *option_references(const struct invocation *call, struct reference_list *out);

// An ERR_USAGE that points at the command's help.
struct error *usage_error(const struct invocation *call, const char *format, ...) PRINTF_LIKE(2, 3);
