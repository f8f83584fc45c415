// Code has a lifetime: a runtime frees it, and soon gives its address to other code. This is what
// a program knows of code that is gone, and of what was where while a target ran on.
// All of it is for a program that reads a process.
#pragma once

#include "base/map.h"
#include "program/program.h"
#include "runtime/kept.h"

// Part of a live program. Zero is empty.
struct lifetimes {
	struct method_list remembered; // listed even if their runtime no longer reports them
	struct kept_list copies;
	struct map sightings; // by a method's address
	bool mappings_fresh;  // they were read in this look
	uint64_t look_ns;     // when the page cache was last emptied
};

void lifetimes_deinit(struct lifetimes *lifetimes);

// `rt` is NULL if the program has no such runtime; one that is returned then joins the program.
typedef struct runtime *runtime_revise_fn(void *arg, const struct runtime_ops *ops,
					  const struct runtime_env *env, struct runtime *rt);

// For the final look at a launched process: calls `revise` for each runtime that there could be.
void program_revise_runtimes(struct program *program, runtime_revise_fn *revise, void *arg);
// Makes methods of the copies, which must outlive the program.
void program_adopt_freed(struct program *program, const struct kept_list *freed);

// Notes the code that is there now, before the first sample.
void program_watch_code(struct program *program);
// Starts a new look at the target, which has run on.
void program_look_again(struct program *program);
// The same, with its mappings, and with any runtime that has been loaded since.
void program_look_afresh(struct program *program);
// `found` is at some address in this look. Gives the method that was there at `time_ns`, before
// the look, with a copy of it kept; or NULL if that cannot be confirmed.
struct program_method *program_method_then(struct program *program, struct program_method *found,
					   uint64_t time_ns);
// After the last sample: marks what has been freed since it was last seen.
void program_stop_watching(struct program *program);
