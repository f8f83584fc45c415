// jit-PID.dump: code, lines and unwind data for `perf inject --jit`, in the format of Linux's
// tools/perf/Documentation/jitdump-specification.txt. Callers hold the library's lock.
#pragma once

#include "function.h"
#include "perf_file.h"

// Zero is closed.
struct jg_jitdump {
	struct jg_perf_file file;
	void *marker; // an executable mapping of the file, by which perf finds it
	uint64_t loads;
};

int jg_jitdump_open(struct jg_jitdump *dump, const char *directory);
// `next_address` is where the next function above this one starts.
void jg_jitdump_put(struct jg_jitdump *dump, const struct jg_function *function,
		    uint64_t next_address, pid_t tid);
void jg_jitdump_close(struct jg_jitdump *dump);
