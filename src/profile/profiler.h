// Samples one running process into its program: with perf events where the system allows them,
// and otherwise with brief pauses.
#pragma once

#include "launch/launch.h"
#include "program/process/process.h"

struct profiler;

struct profile_options {
	uint32_t rate_hz;
	bool wall;	 // waiting threads too
	bool by_pausing; // even where perf events are allowed
};

// `wake_fd` is an epoll descriptor. `launch` is NULL unless it holds the process.
struct profiler *profiler_start(struct live_program *live, const struct profile_options *options,
				int wake_fd, struct launch *launch);
// Does what is due. Call it again when `wake_fd` can be read, or at the time that it gives.
uint64_t profiler_poll(struct profiler *profiler);
// Why no sample can be taken at all, or NULL.
const struct error *profiler_failure(const struct profiler *profiler);
// Leaves the result in program_samples(), and frees the profiler.
void profiler_finish(struct profiler *profiler);
void profiler_destroy(struct profiler *profiler);
