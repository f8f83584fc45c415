// Runs profilers until their end: the time is up, the user presses Ctrl-C, or the target exits.
#pragma once

#include "profile/profiler.h"

// A `duration_ns` of 0 has no end of its own. The result is in program_samples().
struct error *profile_process(struct program *program, const struct profile_options *options,
			      uint64_t duration_ns);

typedef struct error *profile_open_fn(void *arg, pid_t pid, struct program **ret);

// Which process matters is known only at its moment, so each is sampled from its start. Gives the
// program of the first that is to be looked at, and that moment; or NULL if there is none.
struct error *profile_launch(struct launch *launch, const struct profile_options *options,
			     profile_open_fn *open, void *arg, struct launch_moment *moment,
			     struct program **ret);
