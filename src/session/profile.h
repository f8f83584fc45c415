// A profile session samples a target until the time is up, the user presses Ctrl-C or the target
// exits. It then has the caller report on the samples, and saves them.
#pragma once

#include "profile/profiler.h"
#include "session/launch.h"
#include "session/saving.h"

struct session_profile {
	struct profile_options options;
	// Called once at most. The program is lent for the call, and has program_samples().
	void (*report)(void *arg, struct program *program);
	void *arg;
	struct saving *saving; // NULL to save nothing
};

// Opens the target `word`, and closes it again. A running process is sampled for `duration_ns`, or
// without a limit if that is 0. Any other target must hold samples already.
struct error *session_profile(const struct session_profile *profile,
			      const struct session_options *options, const char *word,
			      uint64_t duration_ns);

// Takes the place of the loop over session_launch_next(), for a launch that was started as
// `undisturbed`. It is not known beforehand which process will be looked at first, so each is
// sampled from its start, and the others are dropped. session_launch_finish() returns any failure.
void session_profile_launch(const struct session_profile *profile, struct session_launch *run);
