// Samples of a process's running threads, taken by the kernel's cpu-clock with no pause.
#pragma once

#include "target/capture.h"

struct perf_sampler;

// Covers the threads that the process starts later too. `wake_fd` is an epoll descriptor, which
// becomes readable with each sample. Nothing is sampled before perf_sampler_start().
struct error *perf_sampler_create(pid_t pid, uint32_t rate_hz, int wake_fd,
				  struct diagnostics *diagnostics, struct perf_sampler **ret);
void perf_sampler_destroy(struct perf_sampler *sampler);
void perf_sampler_start(struct perf_sampler *sampler);
void perf_sampler_stop(struct perf_sampler *sampler);

// The capture is lent for the length of the call.
typedef void perf_visit_fn(void *arg, struct capture *capture, uint64_t time_ns);

// Notes which samples have arrived so far, and says whether there are any.
bool perf_sampler_mark(struct perf_sampler *sampler);
// Visits those, and none that came later.
void perf_sampler_drain(struct perf_sampler *sampler, perf_visit_fn *visit, void *arg);
// Samples for which the kernel had no room.
uint64_t perf_sampler_lost(const struct perf_sampler *sampler);
