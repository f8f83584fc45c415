// These functions read a process's files under /proc. `folder` is an open descriptor of its folder
// there, which the caller keeps. Results go into the caller's buffers, or point into `status`.
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/strbuf.h"
#include "base/vec.h"

struct tid_list {
	VEC_OF(pid_t);
};

// Replaces `out` with the file at a path relative to `folder`. Returns 0 or an errno.
int procfs_read(int folder, struct strbuf *out, const char *format, ...) PRINTF_LIKE(3, 4);
// What follows "NAME:" in a status file, up to the end of the file; "" if it has no such line.
const char *procfs_field(const char *status, const char *name);
long procfs_number(const char *status, const char *name);
// A set of signals or capabilities.
uint64_t procfs_mask(const char *status, const char *name);
// The last number of the line: of "NSpid", the id in the innermost namespace. 0 if there is none.
long procfs_last_number(const char *status, const char *name);
// Replaces `out` with the threads of the process whose folder this is, the first thread first.
void procfs_list_threads(int folder, struct tid_list *out);

// Why we may not read or trace the process with this status, and the remedy for that cause.
// `action` is "read" or "pause".
struct error *procfs_explain_denial(int folder, pid_t pid, const char *action);
