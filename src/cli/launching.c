#include "cli/launching.h"

#include "base/clock.h"
#include "program/process/lifetimes.h"
#include "target/threads.h"

// `options` has what depends on the command.
static struct error *start(struct invocation *call, double seconds, struct launch_options options,
			   struct launch **ret)
{
	double after = 0;
	TRY(option_seconds(call, "after", &after));
	after = after > 0 && seconds > 0 ? MIN(after, seconds) : MAX(after, seconds);
	options.words = call->launch;
	options.after_ns = MAX((uint64_t)(after * NS_PER_SECOND), option_given(call, "after"));
	options.keep_running = option_given(call, "keep-running");
	options.process_filter = option_text(call, "process");
	options.watches_mappings = call->command->watches_mappings;
	options.diagnostics = call->diagnostics;
	// The terminal is the program's too.
	call->diagnostics->show_progress = NULL;
	return launch_start(&options, ret);
}

struct error *launching_start(struct invocation *call, double seconds, struct launch **ret)
{
	return start(call, seconds, (struct launch_options){.undisturbed = true}, ret);
}

bool launching_await(struct launch *launch, struct stop_event *ret)
{
	enum launch_step step = LAUNCH_RUNNING;
	while (step == LAUNCH_RUNNING)
		step = launch_run(launch, (struct wait_limit){UINT64_MAX, -1}, ret);
	return step == LAUNCH_LOOK;
}

void launching_inform(struct program *program, const struct stop_event *stop)
{
	if (stop->signal.si_signo || stop->reason == REASON_CRASH)
		target_set_crash(program_target(program), stop->tid, stop->signal.si_signo,
				 stop->signal.si_code, (uintptr_t)stop->signal.si_addr);
}

void launching_pass_over(struct invocation *call, const struct stop_event *stop)
{
	if (stop->has_jit)
		diagnostics_warn(
			call->diagnostics,
			"process %d (%s) is left out; --process TEXT picks one by its command line",
			stop->pid, process_watch_command(stop->watch));
}

static void warn_of_outcome(struct invocation *call, const struct launch_outcome *outcome)
{
	const char *program = call->launch[0];
	if (outcome->signal)
		diagnostics_warn(call->diagnostics, "%s was ended by signal %d (%s)", program,
				 outcome->signal, strsignal(outcome->signal));
	else if (outcome->exit_code > 0)
		diagnostics_warn(call->diagnostics, "%s exited with code %d", program,
				 outcome->exit_code);
	if (outcome->left_running)
		diagnostics_warn(call->diagnostics, "process %d runs on", outcome->left_running);
}

static void put_outcome(struct json *json, const struct launch_outcome *outcome)
{
	json_end_to(json, 1);
	json_begin_object(json, "program");
	json_put_int(json, "pid", outcome->pid);
	json_put_string(json, "stopped_by", launch_reason_name(outcome->reason));
	json_put_int_if(json, "exit_code", outcome->exit_code >= 0, outcome->exit_code);
	json_put_int_if(json, "signal", outcome->signal, outcome->signal);
	json_put_bool(json, "running", outcome->left_running);
	json_end(json);
}

static struct error *explain_nothing_seen(struct invocation *call)
{
	const char *filter = option_text(call, "process");
	if (filter)
		return error_new(ERR_NO_PROCESS, "no process of %s had '%s' in its command line",
				 call->launch[0], filter);
	return error_hint(error_new(ERR_DENIED, "no process of %s could be read", call->launch[0]),
			  "A program that is set-user-id or not readable cannot be traced.");
}

struct error *launching_finish(struct invocation *call, struct launch *launch, struct error *err)
{
	struct launch_outcome outcome;
	struct error *failure = launch_finish(launch, &outcome);
	if (failure) {
		error_destroy(err);
		return failure;
	}
	warn_of_outcome(call, &outcome);
	if (call->json)
		put_outcome(call->json, &outcome);
	return err || outcome.looked ? err : explain_nothing_seen(call);
}

static struct runtime *hand_over(void *watch, const struct runtime_ops *ops,
				 const struct runtime_env *env, struct runtime *rt)
{
	return process_watch_hand_over(watch, ops, env, rt);
}

static struct error *visit_stop(struct invocation *call, const struct stop_event *stop,
				session_visit_fn *visit, void *arg)
{
	struct program *program;
	TRY(session_open_process(call, stop->pid, &program));
	launching_inform(program, stop);
	program_revise_runtimes(program, hand_over, stop->watch);
	program_adopt_freed(program, process_watch_freed(stop->watch));
	struct error *err = visit(call, program, arg);
	err = session_close(program, err);
	if (!call->json)
		out_flush(call->out);
	return err;
}

static struct error *visit_refusal(struct invocation *call, pid_t pid, session_visit_fn *visit,
				   void *arg)
{
	struct program *program;
	TRY(session_open_process(call, pid, &program));
	struct error *err = visit(call, program, arg);
	return session_close(program, err);
}

struct error *launching_visit(struct invocation *call, const char *list_key,
			      session_visit_fn *visit, void *arg)
{
	return launching_visit_refusals(call, list_key, visit, NULL, arg);
}

struct error *launching_visit_refusals(struct invocation *call, const char *list_key,
				       session_visit_fn *visit, session_visit_fn *refused,
				       void *arg)
{
	struct launch *launch;
	TRY(start(call, 0, (struct launch_options){.at_refusals = refused != NULL}, &launch));
	if (call->json && list_key)
		json_begin_array(call->json, list_key);
	struct error *failure = NULL;
	bool answered = false;
	struct stop_event stop;
	while (!call->out->failure && launching_await(launch, &stop)) {
		if (refused && stop.at_refusal) {
			diagnostics_partial_error(call->diagnostics,
						  visit_refusal(call, stop.pid, refused, arg));
			continue;
		}
		if (answered && !list_key) {
			launching_pass_over(call, &stop);
			continue;
		}
		struct error *err = visit_stop(call, &stop, visit, arg);
		answered |= !err;
		// That a shell or a helper has no JIT matters only if no other process has one.
		if (failure && failure->code == ERR_NO_JIT && (!err || err->code != ERR_NO_JIT)) {
			error_destroy(failure);
			failure = NULL;
		}
		if (err && err->code == ERR_NO_JIT && (answered || failure))
			error_destroy(err);
		else
			diagnostics_keep_first(call->diagnostics, &failure, err);
	}
	if (answered) {
		diagnostics_partial_error(call->diagnostics, failure);
		failure = NULL;
	}
	return launching_finish(call, launch, failure);
}
