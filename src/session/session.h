// A session turns what the user pointed at into programs (program/program.h). That is a process
// id, a dump, a snapshot, a JIT's own record or an assembly; session/launch.h adds a command line
// to run. This folder knows nothing of the tool's own command line, and formats no result.
//
//	struct session_options options = {.command = "stack", .diagnostics = &diagnostics};
//	TRY(session_open(&options, "core.4711", (struct session_words){0}, &program));
//	return session_close(program, print_stacks(program));
//
// The caller owns the options. Their strings and diagnostics must outlast the programs.
#pragma once

#include "program/process/process.h"

// The CPU and the system of a program that was opened. Zero if none was.
struct session_platform {
	const struct arch *arch;
	char os[16];
};

// All but `command` and `diagnostics` may be zero.
struct session_options {
	const char *command; // what the user is doing, such as "stack", for messages
	struct diagnostics *diagnostics;
	const char *sysroot;	   // where a dump's files are
	const char *debug_library; // the path of a runtime's debugging library, or "none"
	VEC(const char *) source_folders;
	struct session_platform *platform; // is set to that of the first program
	bool can_launch;		   // so the error for an executable suggests starting it
	bool shows_stacks;

	// For an assembly as the target.
	bool compiles;			   // otherwise an assembly is refused
	const struct runtime_ops *runtime; // NULL for the one that it was built for
	bool exact;			   // leave out state machines, lambdas and local functions
	long callee_depth;		   // how many levels of callees are compiled too
	bool records_variables;		   // as in struct launch_options
};

// Patterns for the names of methods, as the user wrote them.
struct session_words {
	const char *const *items;
	size_t len;
};

enum target_type {
	TARGET_IS_PROCESS,
	TARGET_IS_DUMP,
	TARGET_IS_SNAPSHOT,
	TARGET_IS_ASSEMBLY,
	TARGET_IS_FOLDER,
	TARGET_IS_OTHER_FILE, // it may be a runtime's record
};

// A number is a process id. A file is known by its content, never by its name.
struct error *session_identify(const char *word, enum target_type *ret);

// Opens a target of any type but a folder. `wanted` matters only for an assembly.
struct error *session_open(const struct session_options *options, const char *word,
			   struct session_words wanted, struct program **ret);
struct error *session_open_process(const struct session_options *options, pid_t pid,
				   struct program **ret);
// Opens a jitdump, a perf map or a JIT's object, whatever CPU it names. For any other file, *ret is
// set to NULL.
struct error *session_open_record(const struct session_options *options, const char *path,
				  struct program **ret);
// Has a runtime compile the methods that `wanted` names, or all if it is empty. That happens in a
// child process, which ends when the program is destroyed.
struct error *session_open_assembly(const struct session_options *options, const char *path,
				    struct session_words wanted, struct program **ret);

// Destroys the program, which may be NULL, and returns `err`, the result of working with it. If the
// process went away meanwhile, that error takes its place, and the answer is marked as partial.
struct error *session_close(struct program *program, struct error *err);

// The rest is for this folder.

// Takes over `target`.
struct live_program *session_adopt_target(const struct session_options *options,
					  struct target *target);
// These open a process for what can be done to a process alone. `word` is TARGET_IS_PROCESS.
struct error *session_open_live(const struct session_options *options, pid_t pid,
				struct live_program **ret);
struct error *session_open_numbered(const struct session_options *options, const char *word,
				    struct live_program **ret);
// Applies the options to a program that has just been opened.
void session_adopt_program(const struct session_options *options, struct program *program);
