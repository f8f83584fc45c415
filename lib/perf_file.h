// A file that perf reads, named after the process and written in whole records.
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "buffer.h"

// Zero is closed.
struct jg_perf_file {
	pid_t pid; // of the process that opened it; 0 while it is closed
	int fd;
	char path[PATH_MAX];
	struct jg_buffer unwritten;
};

// Opens `file->path`, which is in a folder where anyone may have laid a trap: it must be new, or
// a plain file of this user's with no other name.
int jg_perf_file_open(struct jg_perf_file *file, int flags);
// Appends what is unwritten, or else nothing.
int jg_perf_file_write(struct jg_perf_file *file);
// Closes it but keeps its memory, which is async-signal-safe.
void jg_perf_file_leave(struct jg_perf_file *file);
void jg_perf_file_close(struct jg_perf_file *file);
