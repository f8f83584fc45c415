// This saves a program as a snapshot, in a file or on standard output. The file is opened before
// the target, so that a path that cannot be written costs no work, and appears only once it is
// whole.
#pragma once

#include "output/out.h"
#include "snapshot/snapshot.h"

// Starts as zero, but for the first two members.
struct saving {
	struct withholding withholding;
	bool with_awaits;
	const char *path; // the caller's; "-" is standard output
	struct out file;
	bool is_open;
};

struct error *saving_begin(struct saving *saving, const char *path);
// Completes the file. `ret` tells what it holds; its bytes are gone.
struct error *saving_write(struct saving *saving, struct program *program, struct snapshot *ret);
// Drops a file that was not completed.
void saving_deinit(struct saving *saving);
