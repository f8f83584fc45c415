#include "session/profile.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file_uses.h"
#include "program/source.h"

// A process is sampled only after this long, since most of a shell script's end sooner.
#define SETTLING_NS (2 * NS_PER_MS)
#define DISCOVERY_GAP_NS (10 * NS_PER_MS)

static struct error *open_wake_fd(int *ret)
{
	*ret = epoll_create1(EPOLL_CLOEXEC);
	return *ret < 0 ? error_errno(errno, "cannot make an epoll descriptor") : NULL;
}

static struct error *sample_process(struct live_program *live,
				    const struct profile_options *options, uint64_t duration_ns)
{
	int wake_fd;
	TRY(open_wake_fd(&wake_fd));
	struct target *target = live_target(live);
	struct own_signals signals;
	own_signals_open(&signals);
	struct profiler *profiler = profiler_create(options, wake_fd);
	profiler_start(profiler, live, NULL);
	uint64_t start = clock_now_ns();
	uint64_t end = duration_ns ? start + duration_ns : UINT64_MAX;
	for (uint64_t now = start; now < end && target_alive(target); now = clock_now_ns()) {
		diagnostics_progress(live_program(live)->info.diagnostics,
				     "seconds sampled (Ctrl-C stops)",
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

static struct error *report(const struct session_profile *profile, struct program *program,
			    struct diagnostics *diagnostics)
{
	const struct samples *samples = program_samples(program);
	if (!samples->total && !samples->wall)
		diagnostics_warn(diagnostics,
				 "no thread of %s was found running; --wall shows where "
				 "they wait",
				 program_info(program)->title);
	// Native code is profiled all the same, so a JIT that cannot be read is only a warning.
	struct error *unread = program_require_runtime(program);
	if (unread && (unread->code == ERR_NO_PROCESS || unread->code == ERR_NO_JIT) &&
	    !program_info(program)->advice)
		error_destroy(unread);
	else
		diagnostics_warn_error(diagnostics, unread);
	profile->report(profile->arg, program);
	return profile->saving ? saving_write(profile->saving, program, &(struct snapshot){0})
			       : NULL;
}

static struct error *profile_running(const struct session_profile *profile,
				     struct live_program *live, uint64_t duration_ns)
{
	struct program *program = live_program(live);
	struct diagnostics *diagnostics = program_info(program)->diagnostics;
	TRY(sample_process(live, &profile->options, duration_ns));
	if (target_alive(live_target(live))) {
		TRY(report(profile, program, diagnostics));
		diagnostics_partial_error(diagnostics, target_check_reads(live_target(live)));
		return NULL;
	}
	// Each read that fails from here on would give a warning of its own.
	struct diagnostics earlier = *diagnostics;
	*diagnostics = (struct diagnostics){0};
	struct error *err = report(profile, program, diagnostics);
	diagnostics_deinit(diagnostics);
	*diagnostics = earlier;
	diagnostics_warn(diagnostics, "%s exited while it was sampled%s",
			 program_info(program)->title,
			 profile->saving ? ", so only the code with samples is saved" : "");
	return err;
}

static struct error *report_saved(const struct session_profile *profile, struct program *program)
{
	if (!program_samples(program))
		return error_hint(
			error_new(ERR_UNSUPPORTED, "%s does not run, and holds no samples",
				  program_info(program)->title),
			"Give a process id, `-- PROGRAM`, or a file from `profile --save`.");
	return report(profile, program, program_info(program)->diagnostics);
}

struct error *session_profile(const struct session_profile *profile,
			      const struct session_options *options, const char *word,
			      uint64_t duration_ns)
{
	enum target_type type = TARGET_IS_OTHER_FILE;
	struct live_program *live = NULL;
	struct program *program = NULL;
	TRY(session_identify(word, &type));
	if (type == TARGET_IS_PROCESS) {
		TRY(session_open_numbered(options, word, &live));
		program = live_program(live);
	} else {
		TRY(session_open(options, word, (struct session_words){0}, &program));
	}
	struct error *err = file_check_uses();
	if (!err)
		err = live ? profile_running(profile, live, duration_ns)
			   : report_saved(profile, program);
	return session_close(program, err);
}

// A process of a launch, which may turn out to be the one that is looked at.
struct candidate {
	struct launch_process process;
	uint64_t begin_ns;
	struct live_program *live; // NULL until it has settled
	struct profiler *profiler;
	bool present;
};

struct sampling {
	struct launch *launch;
	const struct profile_options *options;
	const struct session_options *session;
	int wake_fd;
	// For the first process. It is made while that stands still, since work on one hardware
	// thread of a core slows the other down.
	struct profiler *spare;
	VEC(struct candidate) candidates;
};

static void drop(struct candidate *candidate)
{
	if (candidate->profiler)
		profiler_destroy(candidate->profiler);
	if (candidate->live)
		program_destroy(live_program(candidate->live));
}

static struct candidate *find_candidate(struct sampling *sampling, unsigned number)
{
	vec_each (candidate, &sampling->candidates)
		if (candidate->process.number == number)
			return candidate;
	return NULL;
}

static void update_candidates(struct sampling *sampling)
{
	struct launch_process process;
	for (size_t cursor = 0; launch_next_process(sampling->launch, &cursor, &process);) {
		if (!find_candidate(sampling, process.number))
			vec_push(&sampling->candidates,
				 (struct candidate){.process = process,
						    .begin_ns = clock_now_ns() + SETTLING_NS});
		find_candidate(sampling, process.number)->present = true;
	}
	size_t kept = 0;
	vec_each (candidate, &sampling->candidates) {
		if (!candidate->present) {
			drop(candidate);
			continue;
		}
		candidate->present = false;
		sampling->candidates.items[kept++] = *candidate;
	}
	sampling->candidates.len = kept;
}

static void destroy_diagnostics(void *diagnostics)
{
	diagnostics_deinit(diagnostics);
	free(diagnostics);
}

// The program gets diagnostics of its own, so that nothing is said of a process that is dropped.
static struct error *open_candidate(struct session_options options, pid_t pid,
				    struct live_program **ret)
{
	struct diagnostics *diagnostics = xcalloc(1, sizeof(*diagnostics));
	struct target *target;
	struct error *err = target_open_process(
		pid, &(struct target_options){.diagnostics = diagnostics}, &target);
	if (err) {
		destroy_diagnostics(diagnostics);
		return err;
	}
	options.diagnostics = diagnostics;
	*ret = session_adopt_target(&options, target);
	live_program(*ret)->release = destroy_diagnostics;
	live_program(*ret)->release_arg = diagnostics;
	return NULL;
}

static struct error *begin(struct sampling *sampling, struct candidate *candidate)
{
	TRY(open_candidate(*sampling->session, candidate->process.pid, &candidate->live));
	candidate->profiler = sampling->spare
				      ? sampling->spare
				      : profiler_create(sampling->options, sampling->wake_fd);
	sampling->spare = NULL;
	profiler_start(candidate->profiler, candidate->live, sampling->launch);
	return NULL;
}

// Gives the time of the next call.
static uint64_t poll_candidates(struct sampling *sampling)
{
	update_candidates(sampling);
	uint64_t due = clock_now_ns() + DISCOVERY_GAP_NS;
	vec_each (candidate, &sampling->candidates) {
		if (!candidate->profiler && clock_now_ns() >= candidate->begin_ns) {
			error_destroy(begin(sampling, candidate));
			candidate->begin_ns = UINT64_MAX; // what cannot be read is not tried again
		}
		uint64_t next = candidate->profiler ? profiler_poll(candidate->profiler)
						    : candidate->begin_ns;
		due = MIN(due, next);
		if (candidate->live && program_info(live_program(candidate->live))->runtimes.len)
			launch_note_jit(sampling->launch, candidate->process);
	}
	return due;
}

static struct error *conclude(struct sampling *sampling, const struct stop_event *stop,
			      struct live_program **ret)
{
	struct candidate latecomer = {.process.pid = stop->pid};
	struct candidate *chosen = find_candidate(sampling, stop->number);
	chosen = chosen ? chosen : &latecomer;
	if (!chosen->profiler)
		TRY(begin(sampling, chosen));
	profiler_finish(chosen->profiler);
	*ret = chosen->live;
	*chosen = (struct candidate){0};
	return NULL;
}

// Gives the first process that stops to be looked at, with its samples, or NULL if there is none.
static struct error *sample_launch(struct session_launch *run,
				   const struct profile_options *options, struct live_program **ret)
{
	struct sampling sampling = {
		.launch = run->launch, .options = options, .session = run->options};
	TRY(open_wake_fd(&sampling.wake_fd));
	sampling.spare = profiler_create(options, sampling.wake_fd);
	enum launch_step step = LAUNCH_RUNNING;
	while (step == LAUNCH_RUNNING) {
		struct wait_limit limit = {poll_candidates(&sampling), sampling.wake_fd};
		step = launch_run(run->launch, limit, &run->stop);
		if (step == LAUNCH_LOOK && run->stop.is_helper) {
			session_launch_leave_out(run);
			step = LAUNCH_RUNNING;
		}
	}
	*ret = NULL;
	struct error *err = step == LAUNCH_LOOK ? conclude(&sampling, &run->stop, ret) : NULL;
	vec_each (candidate, &sampling.candidates)
		drop(candidate);
	drop(&(struct candidate){.profiler = sampling.spare});
	vec_deinit(&sampling.candidates);
	close(sampling.wake_fd);
	return err;
}

static void pass_on_diagnostics(struct diagnostics *to, const struct diagnostics *from)
{
	vec_each (warning, &from->warnings)
		diagnostics_warn(to, "%s", *warning);
	to->partial |= from->partial;
}

static bool replaces_file(const struct saving *saving)
{
	struct stat status;
	return saving && stat(saving->path, &status) == 0 && S_ISREG(status.st_mode) &&
	       status.st_size > 0;
}

void session_profile_launch(const struct session_profile *profile, struct session_launch *run)
{
	struct live_program *live = NULL;
	run->failure = sample_launch(run, &profile->options, &live);
	if (live) {
		struct program *program = live_program(live);
		session_note_crash(live, &run->stop);
		run->failure = target_check_cpu(live_target(live));
		// A program may well be too short for a sample, but that is no reason to lose a
		// file.
		if (!run->failure && !program_samples(program)->total &&
		    replaces_file(profile->saving))
			run->failure = session_launch_require_code(run, program);
		if (!run->failure)
			run->failure = report(profile, program, run->options->diagnostics);
		pass_on_diagnostics(run->options->diagnostics, program_info(program)->diagnostics);
		program_destroy(program);
	}
	session_launch_leave_out_rest(run);
}
