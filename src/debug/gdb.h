// This starts gdb with its script, and sees to it that its breakpoints do not outlive it.
#pragma once

#include <signal.h>

#include "debug/debug.h"
#include "launch/survivor.h"

enum { GDB_OLDEST = 13 };

struct gdb_target {
	char *gdb;	       // its path, which the caller frees
	struct target *target; // a process or a core; NULL for a launch
};

// Zero has not been started.
struct gdb {
	pid_t pid;
	int channel; // to the script
	struct patches *patches;
	int library_file, patches_file;
	pid_t attached; // the process, unless it was stopped before
	struct survivor guardian;
};

// Finds gdb, and checks that a program to launch is there.
struct error *gdb_find_programs(const struct debug_options *options, struct gdb_target *ret);
// For the core of another CPU, takes the gdb that knows all of them, if there is one.
void gdb_fit_to_cpu(struct gdb_target *target);
// `folder` is private. gdb gets `blocked` as its signal mask.
struct error *gdb_start(struct gdb *gdb, const struct debug_options *options,
			const struct gdb_target *target, const char *folder,
			const sigset_t *blocked);
// After gdb has ended, or has failed to start.
void gdb_deinit(struct gdb *gdb, bool was_killed);
