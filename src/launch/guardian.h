// A process that outlives jitglass. If we are killed, it takes our breakpoints out of the launched
// program, and ends that as we would have.
#pragma once

#include "launch/breakpoints.h"
#include "launch/survivor.h"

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
