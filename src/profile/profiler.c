#include "profile/profiler.h"

#include "base/clock.h"
#include "profile/aggregator.h"
#include "program/process/process.h"
#include "program/source.h"

// Reading the mappings is slow, so a walk that fails has that done only so often.
#define REFRESH_GAP_NS (20 * NS_PER_MS)
// A program that has just started maps something all the time, so until then there is no gap.
#define START_UP_NS NS_PER_SECOND
#define IDLE_POLL_NS (100 * NS_PER_MS)

struct profiler {
	struct live_program *live;
	struct program *program; // the same
	struct profile_options options;
	struct launch *launch;
	struct perf_sampler *perf; // NULL when running threads are sampled by pausing
	struct error *perf_refusal;
	struct aggregator aggregator;
	struct stack_frames frames; // scratch
	struct error *failure;	    // of the first pause, for as long as none has worked
	uint64_t started_ns, looked_ns, refreshed_ns, next_tick_ns;
};

static uint64_t period_of(const struct profiler *profiler)
{
	return NS_PER_SECOND / profiler->options.rate_hz;
}

// The process may have loaded a library or a runtime. False if that was checked a moment ago.
static bool refresh(struct profiler *profiler)
{
	uint64_t now = clock_now_ns();
	bool is_starting = profiler->launch && now < profiler->started_ns + START_UP_NS;
	if (is_starting ? profiler->refreshed_ns > profiler->looked_ns
			: now < profiler->refreshed_ns + REFRESH_GAP_NS)
		return false;
	live_look_afresh(profiler->live);
	profiler->refreshed_ns = clock_now_ns();
	return true;
}

static void look(struct profiler *profiler)
{
	live_look_again(profiler->live);
	profiler->looked_ns = clock_now_ns();
}

static bool has_unknown_frame(const struct stack_frames *frames)
{
	vec_each (frame, frames)
		if (frame->kind == KIND_UNKNOWN)
			return true;
	return false;
}

// A launched program's threads must not stand still for as long as we work.
static void serve(struct profiler *profiler)
{
	if (profiler->launch)
		launch_serve(profiler->launch);
}

static void on_sample(void *arg, struct capture *capture, uint64_t time_ns, bool in_kernel)
{
	struct profiler *profiler = arg;
	if (capture->arch != target_arch(live_target(profiler->live)))
		return; // the thread has switched to the mode of another CPU
	struct unwound_stack walked = {capture->tid, time_ns, &profiler->frames, .count = 1,
				       .in_kernel = in_kernel};
	walked.complete = live_unwind(profiler->live, capture, walked.frames);
	if ((!walked.complete || has_unknown_frame(walked.frames)) && refresh(profiler))
		walked.complete = live_unwind(profiler->live, capture, walked.frames);
	aggregator_add(&profiler->aggregator, &walked);
	serve(profiler);
}

static void drain(struct profiler *profiler)
{
	if (!profiler->perf || !perf_sampler_mark(profiler->perf))
		return;
	look(profiler);
	perf_sampler_drain(profiler->perf, on_sample, profiler);
}

static void sample_threads(struct profiler *profiler)
{
	enum thread_choice choice = profiler->perf	     ? THREADS_WAITING
				    : profiler->options.wall ? THREADS_ALL
							     : THREADS_RUNNING;
	// Ticks that we were too late for are lost. But perf misses none, and the waiting threads
	// must keep up with it for their shares to be right: there the late tick stands for them.
	uint64_t due = 1 + (clock_now_ns() - profiler->next_tick_ns) / period_of(profiler);
	uint64_t weight = profiler->perf ? due : 1;
	profiler->program->samples.lost += due - weight;
	profiler->next_tick_ns += due * period_of(profiler);

	struct stacks stacks = {0};
	look(profiler);
	uint64_t time_ns = clock_now_ns();
	struct error *err = live_sample_threads(profiler->live, choice, &stacks);
	serve(profiler);
	bool all_known = true;
	vec_each (thread, &stacks) {
		struct unwound_stack walked = {thread->tid,
					       time_ns,
					       &thread->frames,
					       thread->complete,
					       thread->waiting,
					       weight,
					       .in_kernel = thread->syscall && !thread->waiting,
					       .paused = thread->pause_ns};
		all_known &= thread->complete && !has_unknown_frame(&thread->frames);
		aggregator_add(&profiler->aggregator, &walked);
	}
	stacks_deinit(&stacks);
	if (!all_known)
		refresh(profiler);
	if (err && !profiler->failure && !profiler->program->samples.total)
		profiler->failure = err;
	else
		error_destroy(err);
}

uint64_t profiler_poll(struct profiler *profiler)
{
	drain(profiler);
	if (clock_now_ns() >= profiler->started_ns + START_UP_NS)
		call_sites_catch_up(&profiler->aggregator.call_sites, profiler->program);
	if (profiler->perf && !profiler->options.wall)
		return clock_now_ns() + IDLE_POLL_NS;
	if (clock_now_ns() >= profiler->next_tick_ns)
		sample_threads(profiler);
	return profiler->next_tick_ns;
}

struct profiler *profiler_create(const struct profile_options *options, int wake_fd)
{
	struct profiler *profiler = xcalloc(1, sizeof(*profiler));
	profiler->options = *options;
	if (!options->by_pausing)
		profiler->perf_refusal =
			perf_sampler_create(options->rate_hz, wake_fd, &profiler->perf);
	return profiler;
}

static void attach_perf(struct profiler *profiler)
{
	const struct program_info *info = program_info(profiler->program);
	if (profiler->perf)
		profiler->perf_refusal =
			perf_sampler_attach(profiler->perf, info->pid, info->diagnostics);
	if (!profiler->perf_refusal)
		return;
	diagnostics_warn(info->diagnostics,
			 "sampling by brief pauses, as perf events cannot be had (%s)",
			 profiler->perf_refusal->message);
	perf_sampler_destroy(profiler->perf);
	profiler->perf = NULL;
}

void profiler_start(struct profiler *profiler, struct live_program *live, struct launch *launch)
{
	struct program *program = live_program(live);
	profiler->live = profiler->aggregator.live = live;
	profiler->program = program;
	profiler->launch = launch;
	// Our work slows a program on the same core's other hardware thread, and at its start
	// nearly every sample shows new code.
	profiler->aggregator.call_sites.postpones = launch;
	attach_perf(profiler);
	live_watch_code(live);

	struct timespec calendar;
	clock_gettime(CLOCK_REALTIME, &calendar);
	program->samples.started_at_ns =
		(uint64_t)calendar.tv_sec * NS_PER_SECOND + (uint64_t)calendar.tv_nsec;
	program->samples.rate_hz = profiler->options.rate_hz;
	program->samples.wall = profiler->options.wall;
	program->samples.by_pausing = !profiler->perf;
	profiler->started_ns = profiler->next_tick_ns = clock_now_ns();
	if (profiler->perf)
		perf_sampler_start(profiler->perf);
}

const struct error *profiler_failure(const struct profiler *profiler)
{
	return profiler->perf ? NULL : profiler->failure;
}

void profiler_finish(struct profiler *profiler)
{
	struct samples *samples = &profiler->program->samples;
	samples->duration_ns = clock_now_ns() - profiler->started_ns;
	if (profiler->perf) {
		perf_sampler_stop(profiler->perf);
		drain(profiler);
		samples->lost += perf_sampler_lost(profiler->perf);
	}
	call_sites_catch_up(&profiler->aggregator.call_sites, profiler->program);
	live_stop_watching(profiler->live);
	aggregator_finish(&profiler->aggregator);
	profiler_destroy(profiler);
}

void profiler_destroy(struct profiler *profiler)
{
	perf_sampler_destroy(profiler->perf);
	aggregator_deinit(&profiler->aggregator);
	vec_deinit(&profiler->frames);
	error_destroy(profiler->failure);
	error_destroy(profiler->perf_refusal);
	free(profiler);
}
