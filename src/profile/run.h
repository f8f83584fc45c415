// Runs profilers until their end: the time is up, the user presses Ctrl-C, or the target exits.
#pragma once

#include "profile/profiler.h"

// A `duration_ns` of 0 has no end of its own. The result is in program_samples().
struct error *profile_process(struct program *program, const struct profile_options *options,
			      uint64_t duration_ns);

// Which process matters is known only at its moment, so each is sampled from its start. Gives the
// program of the first that is to be looked at, and that moment; or NULL if there is none.
// That program has notices of its own, so that nothing is said of the others.
struct error *profile_launch(struct launch *launch, const struct profile_options *options,
			     const char *debug_library, struct stop_event *stop,
			     struct program **ret);
