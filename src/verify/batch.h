// A batch checks all the method bodies of any number of assemblies and programs, and keeps the
// findings in one part for each. Start with a zero batch, fill its options, add and check the
// targets, and read `parts`. The batch owns them and their texts, so a program may be closed as
// soon as it has been checked.
#pragma once

#include "program/program.h"
#include "verify/assembly.h"
#include "verify/verify.h"

// Beyond this many unverifiable bodies, their routine findings are described only on request.
enum { ROUTINE_BODIES_MAX = 10 };

struct batch_options {
	struct reference_list references;
	VEC(const char *) methods, yields; // the user's words; with no `methods`, all are checked
	bool all_routine;		   // describe every unverifiable finding
	bool exact; // `methods` leave out state machines, lambdas and local functions
	unsigned jobs;
	struct diagnostics *diagnostics;
};

struct batch_finding {
	struct finding finding;
	const char *module; // its name; NULL if the method has none
	const char *method;
	uint32_t token;	  // of the method; 0 unless it is in an image
	const char *file; // of the source; NULL if it is not known
	uint32_t line;
	const char *suppressed_by; // "ignore" or "baseline", or NULL; for the caller to set
};

// What was found in one file or process.
struct batch_part {
	char *title;	     // a file's path, or "process 4711"
	const char *command; // of a process
	pid_t pid;	     // 0 for a file
	bool is_file;
	bool is_early;		       // only its invalid bodies count
	bool in_folder;		       // it was not named itself
	size_t bodies[VERDICT_HAZARD]; // by verdict
	size_t yield_calls;
	VEC(struct batch_finding) findings;
	struct error *err;	 // if the file could not be read
	struct error *lines_err; // if its symbol file could not
	struct arena texts;
};

struct batch {
	struct batch_options options;
	VEC(struct batch_part *) parts; // in the order in which they were given
	struct batch_worker *worker;	// that of the calling thread
};

void batch_add_file(struct batch *batch, const char *path);
// Its .dll, .exe and .netmodule files, in the order of their names.
struct error *batch_add_folder(struct batch *batch, const char *path, bool recursive);
// Checks the files that were added, several at a time.
void batch_check_files(struct batch *batch);
// Checks the IL that has no file, and any other method that the options name.
struct error *batch_check_program(struct batch *batch, struct program *program);
// The same for a process that will be checked again. Its invalid bodies, which may be gone by then,
// are kept now and not a second time.
struct error *batch_check_early(struct batch *batch, struct program *program);
// ERR_NO_MATCH if one of the options' `methods` has matched nothing.
struct error *batch_check_words(struct batch *batch);
void batch_deinit(struct batch *batch);

// The rest is for this folder. A worker is one thread's share of a batch: it checks bodies, and
// adds their findings to a part.

struct batch_worker *worker_create(const struct batch_options *options);
void worker_destroy(struct batch_worker *worker);
void worker_check_file(struct batch_worker *worker, struct batch_part *part);
struct error *worker_check_program(struct batch_worker *worker, struct batch_part *part,
				   struct program *program);
const struct il_selector *worker_selector(const struct batch_worker *worker);
