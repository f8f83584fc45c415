// Writes a snapshot to where the user asked, for `snapshot` and `profile --save`.
#pragma once

#include "cli/command.h"
#include "snapshot/snapshot.h"

struct saving {
	const char *path; // "-" is standard output
	struct out file;
	bool is_open;
};

// Comes first, so that a path that cannot be written costs no work.
struct error *saving_begin(struct saving *saving, const char *path);
// Completes the file. `ret` tells what it holds; its bytes are gone.
struct error *saving_write(struct saving *saving, struct program *program,
			   struct withholding withholding, struct snapshot *ret);
// Drops a file that was not completed.
void saving_deinit(struct saving *saving);
