// A command, such as `disasm`, is a constant struct that describes its arguments and options, and
// names the function that runs it. Parsing and help both follow from that description. The function
// borrows a struct invocation, which holds the parsed command line and the outputs.
#pragma once

#include "base/diagnostics.h"
#include "cli/options.h"
#include "output/json.h"
#include "session/session.h"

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
	struct session_platform platform;

	struct out *out;
	// NULL without --json. The root object is open: main() writes "schema", "partial",
	// "warnings" and "error", and ends whatever the command left open.
	struct json *json;
	struct diagnostics *diagnostics;
	enum exit_status status; // an error sets it too: ERR_NO_MATCH to 1, any other to 2
};

struct command {
	const char *name;
	const char *summary;			  // one line
	const char *arguments;			  // "TARGET [WHAT...]"
	const char *description;		  // lines of at most 80 columns
	const char *examples;			  // one command a line
	const struct option_spec *const *options; // its own, as an OPTION_LIST(); or NULL
	bool launches;				  // takes `-- PROGRAM`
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
