// Turns what the user pointed at, a TARGET or `-- PROGRAM`, into programs.
#pragma once

#include "cli/command.h"
#include "program/program.h"

enum target_type {
	TARGET_IS_PROCESS,
	TARGET_IS_CORE,
	TARGET_IS_SNAPSHOT,
	TARGET_IS_ASSEMBLY,
	TARGET_IS_FOLDER,
	TARGET_IS_OTHER_FILE, // a runtime may know it
};

// By content, never by name.
struct error *session_identify(const char *word, enum target_type *ret);

// The command's words after its TARGET: all of them with `-- PROGRAM`.
struct session_words {
	const char *const *items;
	size_t len;
};

struct session_words session_rest(const struct invocation *call);

// Opens one TARGET. Of an assembly, the methods that `wanted` names are compiled in a child.
struct error *session_open(struct invocation *call, const char *word, struct session_words wanted,
			   struct program **ret);

struct error *session_open_process(struct invocation *call, pid_t pid, struct program **ret);

// Destroys the program, which may be NULL, when a command has answered from it with `err`. If the
// process went away meanwhile, that is the error instead, and the answer is marked as partial.
struct error *session_close(struct program *program, struct error *err);

typedef struct error *session_visit_fn(struct invocation *call, struct program *program, void *arg);

// Visits the command's TARGET, or each process of `-- PROGRAM` at the moment when it is to be
// looked at. With --json the array `list_key` is open during the visits, unless that is NULL, and
// "program" is written after it.
struct error *session_visit(struct invocation *call, const char *list_key, session_visit_fn *visit,
			    void *arg);
// For a command that shows source: tells the program of each --source-dir.
void session_add_source_folders(const struct invocation *call, struct program *program);
// Where `-- PROGRAM` may give several processes, a line of text that says which one follows.
void session_print_process(struct invocation *call, struct program *program);
// With --json, adds the process to the open array, for a command whose results come after it.
void session_put_process(struct invocation *call, struct program *program);
