#include <limits.h>

#include "cli/visit.h"
#include "output/results.h"
#include "program/stacks.h"

static const struct option_spec opt_thread = {"thread", "TID", "show only this thread", 't'};
static const struct option_spec opt_verbose = {
	"verbose", NULL, "show every frame, with its address, size and transition record", 'v'};

struct stack_run {
	long only_tid;
	struct stacks summary; // the longest pause and the first crash of all processes; no threads
};

static struct error *show_stacks(struct invocation *call, struct program *program, void *arg)
{
	struct stack_run *run = arg;
	struct stacks stacks = {0};
	struct error *err = program_stacks(program, (pid_t)run->only_tid, &stacks);
	if (!err && call->json) {
		stacks_put_threads(call->json, &stacks,
				   call->launch ? program_info(program)->pid : 0);
	} else if (!err) {
		visit_print_process(call, program);
		stacks_print(call->out, &stacks, option_given(call, &opt_verbose));
	}
	run->summary.longest_pause_ns = MAX(run->summary.longest_pause_ns, stacks.longest_pause_ns);
	if (!run->summary.crashed_tid) {
		run->summary.crashed_tid = stacks.crashed_tid;
		run->summary.fault = stacks.fault;
	}
	stacks_deinit(&stacks);
	return err;
}

static struct error *run_stack(struct invocation *call)
{
	struct stack_run run = {0};
	if (words_after_target(call).len)
		return usage_error(call,
				   "stack takes one target; choose a thread with --thread TID");
	TRY(option_integer(call, &opt_thread, 1, INT_MAX, &run.only_tid));
	TRY(visit_programs(call, "threads", show_stacks, &run));
	if (call->json)
		stacks_put_summary(call->json, &run.summary);
	return NULL;
}

const struct command stack_command = {
	.name = "stack",
	.summary = "show what each thread is doing, in managed and native code",
	.arguments = "TARGET",
	.description =
		"Shows each thread's frames, innermost first, each with its kind: jit,\n"
		"precompiled, wrapper, stub, runtime or native. Native frames say whether an\n"
		"icall or a pinvoke led to them. A crashed thread comes first, and threads with\n"
		"equal stacks are shown once. It works on programs with no JIT too.\n"
		"\n"
		"A waiting thread is read as it is, where that is enough. Any other is paused\n"
		"alone, for as long as it takes to copy its stack.",
	.examples = "jitglass stack 4711\n"
		    "jitglass stack -v --thread 4720 4711\n"
		    "jitglass stack core.4711.zst --sysroot ./server-root\n"
		    "jitglass stack -- mono Crashes.exe",
	.options = OPTION_LIST(&opt_thread, &opt_verbose),
	.launches = true,
	.run = run_stack,
};
