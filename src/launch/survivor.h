// A child process that does one thing if jitglass ends without dismissing it, SIGKILL included.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct survivor {
	pid_t pid;    // 0 until it is started
	int lifeline; // it acts once this is closed
};

// `act` runs in the child, and sees memory as it was at this call.
struct error *survivor_start(struct survivor *survivor, void (*act)(const void *arg),
			     const void *arg);
// Accepts one that is zero.
void survivor_dismiss(struct survivor *survivor);
