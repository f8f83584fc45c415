// A command is a description, from which parsing and help follow, and one function.
#pragma once

#include "base/diagnostics.h"
#include "output/json.h"
#include "session/session.h"

struct option_spec {
	const char *name; // without its dashes; NULL ends a list
	// NULL for a flag. Otherwise a placeholder ("FILE"), or the choices ("name|size|address").
	const char *value;
	const char *help;
	char letter; // its short form, or 0
};

enum { JSON_SCHEMA = 1 };
enum exit_status { EXIT_DONE, EXIT_ANSWER_NO, EXIT_FAILED };

struct given_option {
	const struct option_spec *spec;
	const char *value;
};

// One run of a command.
struct invocation {
	const struct command *command;
	VEC(const char *) words;	  // what stands before `--` and is no option
	VEC(struct given_option) options; // in order
	char **launch;			  // the NULL-ended words after `--`, or NULL
	// Filled from the options before the command runs, which may add to it.
	struct session_options session;

	struct out *out;
	// NULL without --json. The root object is open: main() writes "schema", "partial",
	// "warnings" and "error", and ends whatever the command left open.
	struct json *json;
	struct diagnostics *diagnostics;
	enum exit_status status; // an error sets it too: ERR_NO_MATCH to 1, any other to 2
};

struct command {
	const char *name;
	const char *summary;	 // one line
	const char *arguments;	 // "TARGET [WHAT...]"
	const char *description; // lines of at most 80 columns
	const char *examples;	 // one command a line
	const struct option_spec *options;
	bool launches;	       // takes `-- PROGRAM`
	bool watches_mappings; // and needs to know which files that maps as code, which is slow
	bool compiles;	       // takes an assembly, and has a runtime compile its methods
	// -o names the thing that it makes, which it opens itself. Its `out` is standard output,
	// or standard error when the thing goes there.
	bool makes_file;
	struct error *(*run)(struct invocation *call);
};

// NULL-ended, in the order of the help.
extern const struct command *const command_list[];
// Stands in until the real command is known, so that the common options parse without one.
extern const struct command no_command;

// `name` must be an option of the command, or a common one. The last of several wins.
bool option_given(const struct invocation *call, const char *name);
// NULL if it was not given.
const char *option_text(const struct invocation *call, const char *name);
// The index among the choices, which the parser has checked; `absent` if it was not given.
int option_choice(const struct invocation *call, const char *name, int absent);
// These leave `value` alone if the option was not given.
struct error *option_integer(const struct invocation *call, const char *name, long min, long max,
			     long *value);
struct error *option_seconds(const struct invocation *call, const char *name, double *value);
// Each value of an option that may be repeated; start `cursor` at 0. NULL at the end.
const char *option_next(const struct invocation *call, const char *name, size_t *cursor);
// An ERR_USAGE that points at the command's help.
struct error *usage_error(const struct invocation *call, const char *format, ...) PRINTF_LIKE(2, 3);
