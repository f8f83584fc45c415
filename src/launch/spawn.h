// Starts a child in two steps, so that it can be seized before it runs anything.
#pragma once

#include <signal.h>
#include <stdbool.h>

#include "base/error.h"

struct spawn_options {
	char *const *words;	  // NULL-ended; the first is looked up in PATH
	char *const *environment; // NULL-ended
	int input, output, error; // become its standard streams
	const sigset_t *blocked;  // its signal mask; NULL for ours
	pid_t heir;		  // may trace it besides us, where Yama allows only ancestors; or 0
	int signal_at_our_end;	  // or 0
	bool own_session;	  // away from the terminal, and ended when we end
	bool confined; // it can change no file, use no TCP and signal nobody, where Landlock exists
};

struct spawned {
	pid_t pid;
	int channel; // says "go" one way, and why exec failed the other
};

// The child waits for spawn_release().
struct error *spawn_start(const struct spawn_options *options, struct spawned *ret);
void spawn_release(const struct spawned *child);
// The error for a program that exec() refuses with that errno.
struct error *spawn_explain_failure(int failure, const char *program);
// Blocks until the child has run its program or failed to, and closes the channel.
struct error *spawn_outcome(struct spawned *child, const char *program);
