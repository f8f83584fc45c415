#include "session/launch.h"

#include "target/threads.h"

struct error *session_launch_start(struct session_launch *run,
				   const struct session_options *options,
				   const struct launch_options *launch)
{
	run->options = options;
	run->launch_options = *launch;
	run->launch_options.records_variables |= options->records_variables;
	run->launch_options.diagnostics = options->diagnostics;
	// The launched program writes to the same terminal.
	options->diagnostics->show_progress = NULL;
	return launch_start(&run->launch_options, &run->launch);
}

void session_note_crash(struct live_program *live, const struct stop_event *stop)
{
	if (stop->signal.si_signo || stop->reason == REASON_CRASH)
		target_set_crash(live_target(live), stop->tid, stop->signal.si_signo,
				 stop->signal.si_code, (uintptr_t)stop->signal.si_addr);
}

static struct runtime *hand_over(void *watch, const struct runtime_ops *ops,
				 const struct runtime_env *env, struct runtime *rt)
{
	return process_watch_hand_over(watch, ops, env, rt);
}

struct error *session_launch_require_code(const struct session_launch *run, struct program *program)
{
	if (run->stop.reason != REASON_EXIT)
		return NULL;
	struct method_list methods = {0};
	struct error *err = program_list_methods(program, false, &methods);
	bool has_code = err != NULL; // whoever lists them next reports that
	vec_each (method, &methods)
		has_code |=
			(*method)->code.kind != KIND_STUB && (*method)->code.kind != KIND_WRAPPER;
	vec_deinit(&methods);
	error_destroy(err);
	return has_code ? NULL
			: error_new(ERR_UNAVAILABLE, "%s ended before it had compiled any method",
				    run->launch_options.words[0]);
}

// Opens the stopped process, and adds what was seen of it while it ran.
static struct error *open_stopped(struct session_launch *run)
{
	struct live_program *live = NULL;
	TRY(session_open_live(run->options, run->stop.pid, &live));
	run->program = live_program(live);
	if (run->stop.at_refusal) // it runs on, so the watch still needs what it has seen
		return NULL;
	session_note_crash(live, &run->stop);
	live_revise_runtimes(live, hand_over, run->stop.watch);
	live_adopt_freed(live, process_watch_freed(run->stop.watch));
	live_adopt_overflow(live, process_watch_overflowed(run->stop.watch));
	bool has_jit = program_info(run->program)->runtimes.len;
	return run->needs_code && has_jit ? session_launch_require_code(run, run->program) : NULL;
}

void session_launch_leave_out(const struct session_launch *run)
{
	if (run->stop.has_jit)
		diagnostics_warn(
			run->options->diagnostics,
			"process %d (%s) is left out; --process TEXT picks one by its command line",
			run->stop.pid, process_watch_command(run->stop.watch));
}

static bool await_stop(struct session_launch *run)
{
	enum launch_step step = LAUNCH_RUNNING;
	while (step == LAUNCH_RUNNING)
		step = launch_run(run->launch, (struct wait_limit){UINT64_MAX, -1}, &run->stop);
	return step == LAUNCH_LOOK;
}

void session_launch_leave_out_rest(struct session_launch *run)
{
	while (await_stop(run))
		session_launch_leave_out(run);
}

bool session_launch_next(struct session_launch *run)
{
	while (await_stop(run)) {
		if (run->wants_one && (run->answered || run->stop.is_helper) &&
		    !run->stop.at_refusal) {
			session_launch_leave_out(run);
			continue;
		}
		struct error *err = open_stopped(run);
		if (!err)
			return true;
		session_launch_answer(run, err);
	}
	return false;
}

void session_launch_answer(struct session_launch *run, struct error *err)
{
	err = session_close(run->program, err);
	run->program = NULL;
	if (run->stop.at_refusal) {
		diagnostics_partial_error(run->options->diagnostics, err);
		return;
	}
	run->answered |= !err;
	// That a shell or a helper has no JIT matters only if no other process has one.
	bool has_no_jit = err && err->code == ERR_NO_JIT;
	if (run->failure && run->failure->code == ERR_NO_JIT && !has_no_jit) {
		error_destroy(run->failure);
		run->failure = NULL;
	}
	if (has_no_jit && (run->answered || run->failure))
		error_destroy(err);
	else
		diagnostics_keep_first(run->options->diagnostics, &run->failure, err);
}

static void warn_of_outcome(const struct session_launch *run)
{
	const struct launch_outcome *outcome = &run->outcome;
	struct diagnostics *diagnostics = run->options->diagnostics;
	const char *program = run->launch_options.words[0];
	if (outcome->signal)
		diagnostics_warn(diagnostics, "%s was ended by signal %d (%s)", program,
				 outcome->signal, strsignal(outcome->signal));
	else if (outcome->exit_code > 0)
		diagnostics_warn(diagnostics, "%s exited with code %d", program,
				 outcome->exit_code);
	// With the other commands it is the user who chooses the stop event, by --after.
	if (outcome->reason == REASON_AFTER && run->launch_options.undisturbed &&
	    !outcome->left_running)
		diagnostics_warn(
			diagnostics,
			"%s was ended with SIGTERM as its time was up; --keep-running lets "
			"it run on",
			program);
	if (outcome->left_running)
		diagnostics_warn(diagnostics, "process %d runs on", outcome->left_running);
}

static struct error *explain_nothing_seen(const struct launch_options *options)
{
	const char *filter = options->process_filter;
	if (filter)
		return error_new(ERR_NO_PROCESS, "no process of %s had '%s' in its command line",
				 options->words[0], filter);
	return error_hint(
		error_new(ERR_DENIED, "no process of %s could be read", options->words[0]),
		"A program that is set-user-id or not readable cannot be traced.");
}

struct error *session_launch_finish(struct session_launch *run)
{
	struct error *err = run->failure;
	if (run->answered) {
		diagnostics_partial_error(run->options->diagnostics, err);
		err = NULL;
	}
	struct error *not_started = launch_finish(run->launch, &run->outcome);
	if (not_started) {
		run->outcome.pid = 0;
		error_destroy(err);
		return not_started;
	}
	warn_of_outcome(run);
	return err || run->outcome.looked ? err : explain_nothing_seen(&run->launch_options);
}
