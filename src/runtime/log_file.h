// A log file is one that a running JIT appends to. It is read through a window and never mapped,
// since its writer may also cut it short. The bytes of a finished file can stand in for one.
#pragma once

#include "target/target.h"

struct log_file {
	char *path;
	int fd;		// -1 if `window` is the whole file
	bool has_ended; // the process that wrote it was seen to end
	uint64_t size;
	uint64_t measured_ns; // when `size` was taken; 0 before the first time
	uint64_t window_offset;
	struct bytes window;
	struct strbuf buffer;
};

struct error *log_file_open(struct target *target, const char *path, struct log_file *ret);
struct log_file log_file_of(const char *path, struct bytes whole);
void log_file_close(struct log_file *file);
// Whether it was written since jitglass started the process, and so is not an earlier one's.
bool log_file_is_of_launch(const struct log_file *file, struct target *target);

// Whether its writer may still add to it, and so complete what it ends in.
bool log_file_may_grow(const struct log_file *file, const struct target *target);

// Takes the size again: at once if `thorough`, else not within a moment of the last time.
void log_file_measure(struct log_file *file, bool thorough);
// The bytes from `offset` on: at least `wanted` unless the file ends first, and perhaps more.
// They hold until the next call.
struct bytes log_file_view(struct log_file *file, uint64_t offset, size_t wanted);
