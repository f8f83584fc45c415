// Cleaning up after jitglass is killed, even by SIGKILL. A survivor is a child process that waits
// on a pipe. If we end without dismissing it, the pipe closes and it does its one task.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "launch/breakpoints.h"

struct survivor {
	pid_t pid;    // 0 until it is started
	int lifeline; // it acts once this is closed
};

// `act` runs in the child, and sees memory as it was at this call.
struct error *survivor_start(struct survivor *survivor, void (*act)(const void *arg),
			     const void *arg);
// Accepts one that is zero.
void survivor_dismiss(struct survivor *survivor);

// A private temporary folder, which a survivor removes if we cannot.

struct private_folder {
	char *path; // absolute; NULL until it is made
	struct survivor janitor;
};

struct error *private_folder_init(struct private_folder *folder);
// Returns when the folder is gone. Accepts one that is zero.
void private_folder_deinit(struct private_folder *folder);

// The guardian is the survivor that takes our breakpoints out of the launched program, and ends
// that as we would have.

struct guardian {
	struct survivor survivor;
	struct guardian_notes *notes; // in memory that we share with it
};

struct error *guardian_start(struct guardian *guardian);
// Replaces its list of processes: begin, add each, and commit.
void guardian_begin(struct guardian *guardian);
void guardian_add(struct guardian *guardian, pid_t pid, const struct breakpoints *breakpoints);
void guardian_commit(struct guardian *guardian);
// Ends it without its having acted. Accepts one that is zero.
void guardian_dismiss(struct guardian *guardian);
