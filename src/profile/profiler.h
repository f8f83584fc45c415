// A profiler samples one running process: with perf events where the system allows them, and
// otherwise with brief pauses. It has no thread and no loop of its own; session/profile.c polls it.
// The program must outlast the profiler, and keeps the samples.
#pragma once

#include "launch/launch.h"
#include "program/process/process.h"
#include "target/capture.h"

struct profiler;

struct profile_options {
	uint32_t rate_hz;
	bool wall;	 // waiting threads too
	bool by_pausing; // even where perf events are allowed
};

// Does what needs no process yet, which takes some milliseconds. `wake_fd` is an epoll descriptor.
struct profiler *profiler_create(const struct profile_options *options, int wake_fd);
// `launch` is NULL unless it holds the process.
void profiler_start(struct profiler *profiler, struct live_program *live, struct launch *launch);
// Does what is due. Call it again when `wake_fd` can be read, or at the time that it gives.
uint64_t profiler_poll(struct profiler *profiler);
// Why no sample can be taken at all, or NULL.
const struct error *profiler_failure(const struct profiler *profiler);
// Leaves the result in program_samples(), and frees the profiler.
void profiler_finish(struct profiler *profiler);
void profiler_destroy(struct profiler *profiler);

// The rest is for this folder. The perf sampler has the kernel's cpu-clock take samples of a
// process's running threads, with no pause.

struct perf_sampler;

// `wake_fd` is an epoll descriptor, which becomes readable with each sample.
struct error *perf_sampler_create(uint32_t rate_hz, int wake_fd, struct perf_sampler **ret);
// Covers the threads that the process starts later too, from perf_sampler_start() on.
struct error *perf_sampler_attach(struct perf_sampler *sampler, pid_t pid,
				  struct diagnostics *diagnostics);
void perf_sampler_destroy(struct perf_sampler *sampler);
void perf_sampler_start(struct perf_sampler *sampler);
void perf_sampler_stop(struct perf_sampler *sampler);

// The capture is lent for the length of the call.
typedef void perf_visit_fn(void *arg, struct capture *capture, uint64_t time_ns, bool in_kernel);

// Notes which samples have arrived so far, and says whether there are any.
bool perf_sampler_mark(struct perf_sampler *sampler);
// Visits those, and none that came later.
void perf_sampler_drain(struct perf_sampler *sampler, perf_visit_fn *visit, void *arg);
// Samples for which the kernel had no room.
uint64_t perf_sampler_lost(const struct perf_sampler *sampler);
