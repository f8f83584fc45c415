#include "profile/run.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "program/source.h"

// A shell script's short-lived processes are not worth the setting up.
#define SETTLING_NS (2 * NS_PER_MS)
#define DISCOVERY_GAP_NS (10 * NS_PER_MS)

static struct error *open_wake_fd(int *ret)
{
	*ret = epoll_create1(EPOLL_CLOEXEC);
	return *ret < 0 ? error_errno(errno, "cannot make an epoll descriptor") : NULL;
}

struct error *profile_process(struct program *program, const struct profile_options *options,
			      uint64_t duration_ns)
{
	int wake_fd;
	TRY(open_wake_fd(&wake_fd));
	struct target *target = program_target(program);
	struct own_signals signals;
	own_signals_open(&signals);
	struct profiler *profiler = profiler_start(program, options, wake_fd, NULL);
	uint64_t start = clock_now_ns();
	uint64_t end = duration_ns ? start + duration_ns : UINT64_MAX;
	for (uint64_t now = start; now < end && target_alive(target); now = clock_now_ns()) {
		diagnostics_progress(program->info.diagnostics, "seconds sampled (Ctrl-C stops)",
				     (now - start) / NS_PER_SECOND, duration_ns / NS_PER_SECOND);
		uint64_t due = profiler_poll(profiler);
		if (profiler_failure(profiler) ||
		    own_signals_wait(&signals, 0, (struct wait_limit){MIN(due, end), wake_fd}) >=
			    WAKE_TERM)
			break;
	}
	struct error *err = !target_alive(target) ? NULL : error_copy(profiler_failure(profiler));
	profiler_finish(profiler);
	own_signals_close(&signals);
	close(wake_fd);
	return err;
}

struct candidate {
	struct launch_process process;
	uint64_t begin_ns;
	struct program *program; // NULL until it has settled
	struct profiler *profiler;
	bool present;
};

struct session {
	struct launch *launch;
	const struct profile_options *options;
	const char *debug_library;
	int wake_fd;
	VEC(struct candidate) candidates;
};

static void drop(struct candidate *candidate)
{
	if (candidate->profiler)
		profiler_destroy(candidate->profiler);
	program_destroy(candidate->program);
}

static struct candidate *find_candidate(struct session *session, unsigned number)
{
	vec_each (candidate, &session->candidates)
		if (candidate->process.number == number)
			return candidate;
	return NULL;
}

static void update_candidates(struct session *session)
{
	struct launch_process process;
	for (size_t cursor = 0; launch_next_process(session->launch, &cursor, &process);) {
		if (!find_candidate(session, process.number))
			vec_push(&session->candidates,
				 (struct candidate){.process = process,
						    .begin_ns = clock_now_ns() + SETTLING_NS});
		find_candidate(session, process.number)->present = true;
	}
	size_t kept = 0;
	vec_each (candidate, &session->candidates) {
		if (!candidate->present) {
			drop(candidate);
			continue;
		}
		candidate->present = false;
		session->candidates.items[kept++] = *candidate;
	}
	session->candidates.len = kept;
}

static void destroy_diagnostics(void *diagnostics)
{
	diagnostics_deinit(diagnostics);
	free(diagnostics);
}

static struct error *open_process(pid_t pid, const char *debug_library, struct program **ret)
{
	struct diagnostics *diagnostics = xcalloc(1, sizeof(*diagnostics));
	struct target *target;
	struct error *err = target_open_process(
		pid, &(struct target_options){.diagnostics = diagnostics}, &target);
	if (err) {
		destroy_diagnostics(diagnostics);
		return err;
	}
	*ret = program_open_target(target, debug_library, diagnostics);
	(*ret)->release = destroy_diagnostics;
	(*ret)->release_arg = diagnostics;
	return NULL;
}

static struct error *begin(struct session *session, struct candidate *candidate)
{
	TRY(open_process(candidate->process.pid, session->debug_library, &candidate->program));
	candidate->profiler = profiler_start(candidate->program, session->options, session->wake_fd,
					     session->launch);
	return NULL;
}

// Gives the time of the next call.
static uint64_t poll_candidates(struct session *session)
{
	update_candidates(session);
	uint64_t due = clock_now_ns() + DISCOVERY_GAP_NS;
	vec_each (candidate, &session->candidates) {
		if (!candidate->profiler && clock_now_ns() >= candidate->begin_ns) {
			error_destroy(begin(session, candidate));
			candidate->begin_ns = UINT64_MAX; // what cannot be read is not tried again
		}
		uint64_t next = candidate->profiler ? profiler_poll(candidate->profiler)
						    : candidate->begin_ns;
		due = MIN(due, next);
		if (candidate->program && program_info(candidate->program)->runtimes.len)
			launch_note_jit(session->launch, candidate->process);
	}
	return due;
}

static struct error *conclude(struct session *session, const struct stop_event *stop,
			      struct program **ret)
{
	struct candidate latecomer = {.process.pid = stop->pid};
	struct candidate *chosen = find_candidate(session, stop->number);
	chosen = chosen ? chosen : &latecomer;
	if (!chosen->profiler)
		TRY(begin(session, chosen));
	profiler_finish(chosen->profiler);
	*ret = chosen->program;
	*chosen = (struct candidate){0};
	return NULL;
}

struct error *profile_launch(struct launch *launch, const struct profile_options *options,
			     const char *debug_library, struct stop_event *stop,
			     struct program **ret)
{
	struct session session = {
		.launch = launch, .options = options, .debug_library = debug_library};
	TRY(open_wake_fd(&session.wake_fd));
	enum launch_step step = LAUNCH_RUNNING;
	while (step == LAUNCH_RUNNING) {
		struct wait_limit limit = {poll_candidates(&session), session.wake_fd};
		step = launch_run(launch, limit, stop);
	}
	*ret = NULL;
	struct error *err = step == LAUNCH_LOOK ? conclude(&session, stop, ret) : NULL;
	vec_each (candidate, &session.candidates)
		drop(candidate);
	vec_deinit(&session.candidates);
	close(session.wake_fd);
	return err;
}
