// Turns what the user pointed at, a TARGET or `-- PROGRAM`, into programs.
#pragma once

#include "cli/command.h"
#include "program/program.h"

enum subject_kind {
	SUBJECT_PROCESS,
	SUBJECT_CORE,
	SUBJECT_SNAPSHOT,
	SUBJECT_ASSEMBLY,
	SUBJECT_FOLDER,
	SUBJECT_OTHER_FILE, // a runtime may know it
};

// By content, never by name.
struct error *subject_identify(const char *word, enum subject_kind *ret);

// The command's words after its TARGET: all of them with `-- PROGRAM`.
struct subject_words {
	const char *const *items;
	size_t len;
};

struct subject_words subject_rest(const struct invocation *call);

// Opens one TARGET. Of an assembly, the methods that `wanted` names are compiled in a child.
struct error *subject_open(struct invocation *call, const char *word, struct subject_words wanted,
			   struct program **ret);

struct error *subject_open_process(struct invocation *call, pid_t pid, struct program **ret);

// Destroys the program, which may be NULL, when a command has answered from it with `err`. If the
// process went away meanwhile, that is the error instead, and the answer is marked as partial.
struct error *subject_close(struct program *program, struct error *err);

typedef struct error *subject_visit_fn(struct invocation *call, struct program *program, void *arg);

// Visits the command's TARGET, or each process of `-- PROGRAM` at the moment when it is to be
// looked at. With --json the array `list_key` is open during the visits, unless that is NULL, and
// "program" is written after it.
struct error *subject_visit(struct invocation *call, const char *list_key, subject_visit_fn *visit,
			    void *arg);
// For a command that shows source: tells the program of each --source-dir.
void subject_add_source_folders(const struct invocation *call, struct program *program);
// Where `-- PROGRAM` may give several processes, a line of text that says which one follows.
void subject_print_process(struct invocation *call, struct program *program);
// With --json, adds the process to the open array, for a command whose results come after it.
void subject_put_process(struct invocation *call, struct program *program);
