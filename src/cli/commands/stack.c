#include <limits.h>

#include "cli/visit.h"
#include "output/awaits.h"
#include "output/stacks.h"

static const struct option_spec opt_thread = {
	"thread", "THREAD", "show only the threads with this id or name, which may be a glob", 't'};
static const struct option_spec opt_verbose = {
	"verbose", NULL, "show every frame, with its address, size and transition record", 'v'};
static const struct option_spec opt_managed = {
	"managed", NULL, "show only the program's own frames, not the runtime's or the framework's",
	0};
static const struct option_spec opt_vars = {
	"vars", NULL, "show each frame's arguments and locals, with their values", 0};
static const struct option_spec opt_async = {
	"async", NULL, "show the suspended async methods instead, as chains of awaits", 0};

struct stack_run {
	long only_tid;
	const char *only_name;
	struct stacks_summary summary;
};

static struct error *show_stacks(struct invocation *call, struct program *program, void *arg)
{
	struct stack_run *run = arg;
	struct stacks stacks = {.with_variables = option_given(call, &opt_vars),
				.only_name = run->only_name};
	struct error *err = program_stacks(program, (pid_t)run->only_tid, &stacks);
	if (!err && option_given(call, &opt_managed))
		stacks_keep_own_frames(&stacks);
	if (!err && call->json) {
		stacks_put_threads(call->json, &stacks,
				   call->launch ? program_info(program)->pid : 0);
	} else if (!err) {
		visit_print_process(call, program);
		stacks_print(call->out, &stacks, option_given(call, &opt_verbose));
	}
	stacks_summarise(&run->summary, &stacks);
	stacks_deinit(&stacks);
	return err;
}

static struct error *show_awaits(struct invocation *call, struct program *program, void *suspended)
{
	struct await_chains chains = {0};
	struct error *err = program_awaits(program, &chains);
	if (!err && option_given(call, &opt_managed))
		await_chains_keep_own(&chains, program);
	if (!err && call->json) {
		awaits_put_chains(call->json, &chains,
				  call->launch ? program_info(program)->pid : 0);
	} else if (!err) {
		visit_print_process(call, program);
		awaits_print(call->out, &chains);
	}
	*(uint64_t *)suspended += chains.suspended;
	await_chains_deinit(&chains);
	return err;
}

static struct error *run_async(struct invocation *call)
{
	if (option_given(call, &opt_thread) || option_given(call, &opt_vars))
		return usage_error(
			call, "--async shows no threads, so it takes neither --thread nor --vars");
	uint64_t suspended = 0;
	TRY(visit_programs(call, "awaits", show_awaits, &suspended));
	if (call->json)
		json_put_int(call->json, "suspended", (int64_t)suspended);
	return NULL;
}

static struct error *run_stack(struct invocation *call)
{
	alloc_prefer_huge_pages();
	struct stack_run run = {0};
	if (words_after_target(call).len)
		return usage_error(call,
				   "stack takes one target; choose a thread with --thread TID");
	if (option_given(call, &opt_async))
		return run_async(call);
	const char *thread = option_text(call, &opt_thread);
	if (thread && thread[strspn(thread, "+-0123456789")])
		run.only_name = thread;
	else
		TRY(option_integer(call, &opt_thread, 1, INT_MAX, &run.only_tid));
	call->session.shows_stacks = !call->launch;
	call->session.records_variables = option_given(call, &opt_vars);
	struct error *err = visit_programs(call, "threads", show_stacks, &run);
	if (!err && call->json)
		stacks_put_summary(call->json, &run.summary);
	stacks_summary_deinit(&run.summary);
	return err;
}

const struct command stack_command = {
	.name = "stack",
	.summary = "show what each thread is doing, and why a program hangs or crashed",
	.arguments = "TARGET",
	.description =
		"Says first what is wrong: a crash with its exception, a deadlock, a starved\n"
		"thread pool, or a lock that threads wait for and who holds it.\n"
		"\n"
		"Then it shows each thread's frames, innermost first, each with its kind: jit,\n"
		"precompiled, wrapper, stub, runtime or native. Native frames say whether an\n"
		"icall or a pinvoke led to them. Threads with equal stacks are shown once. It\n"
		"works on programs with no JIT too.\n"
		"\n"
		"A waiting thread is read as it is, where that is enough. Any other is paused\n"
		"alone, for as long as it takes to copy its stack.",
	.examples = "jitglass stack 4711\n"
		    "jitglass stack --managed --vars 4711\n"
		    "jitglass stack --async 4711\n"
		    "jitglass stack -v --thread 4720 4711\n"
		    "jitglass stack core.4711.zst --sysroot ./server-root\n"
		    "jitglass stack -- mono Crashes.exe",
	.options = OPTION_LIST(&opt_async, &opt_managed, &opt_vars, &opt_thread, &opt_verbose),
	.launches = true,
	.run = run_stack,
};
