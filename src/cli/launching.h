// The subjects that jitglass starts itself: `-- PROGRAM`, and the child that compiles an assembly.
#pragma once

#include "cli/subject.h"

// Runs call->launch, and visits each of its processes at the moment when it is to be looked at.
// With --json the array `list_key` is open during the visits, and "program" is written after it.
// A NULL `list_key` means that the command makes one result: only one process is visited.
// Reads the options after, keep-running, process and dac.
struct error *launching_visit(struct invocation *call, const char *list_key,
			      subject_visit_fn *visit, void *arg);

// Has a runtime compile the methods that `wanted` names (all, if it is empty) in a child, which
// lasts as long as the program. Reads the options runtime, exact and dac, where the command has
// them.
struct error *launching_open_assembly(struct invocation *call, const char *path,
				      struct subject_words wanted, struct program **ret);
