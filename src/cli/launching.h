// The subjects that jitglass starts itself: `-- PROGRAM`, and the child that compiles an assembly.
#pragma once

#include "cli/session.h"
#include "launch/launch.h"

// Runs call->launch, and visits each of its processes at the moment when it is to be looked at.
// With --json the array `list_key` is open during the visits, and "program" is written after it.
// A NULL `list_key` means that the command makes one result: only one process is visited.
// Reads the options after, keep-running, process and dac.
struct error *launching_visit(struct invocation *call, const char *list_key,
			      session_visit_fn *visit, void *arg);

// The same, with a visit by `refused` each time that a JIT gives up on a method before that.
struct error *launching_visit_refusals(struct invocation *call, const char *list_key,
				       session_visit_fn *visit, session_visit_fn *refused,
				       void *arg);

// The same in steps, for a command that measures the program as it runs undisturbed. It is looked
// at after `seconds` at the latest, unless that is 0.
struct error *launching_start(struct invocation *call, double seconds, struct launch **ret);
// Lets it run until a process is to be looked at. False when it is over.
bool launching_await(struct launch *launch, struct stop_event *ret);
// Tells `program`, which reads the moment's process, what only the launch knows.
void launching_inform(struct program *program, const struct stop_event *stop);
// For a command that makes one result, and has made it.
void launching_pass_over(struct invocation *call, const struct stop_event *stop);
// Reports how the program ended. `err` is the command's own, or NULL; the result replaces it.
struct error *launching_finish(struct invocation *call, struct launch *launch, struct error *err);

// Has a runtime compile the methods that `wanted` names (all, if it is empty) in a child, which
// lasts as long as the program. Reads the options runtime, exact, callees and dac.
struct error *launching_open_assembly(struct invocation *call, const char *path,
				      struct session_words wanted, struct program **ret);
