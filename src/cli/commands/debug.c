#include "debug/debug.h"

#include "base/clock.h"
#include "cli/visit.h"

static const struct option_spec opt_ex = {
	"ex", "COMMAND", "a command for gdb to run at the first stop; may be repeated", 0};
static const struct option_spec opt_batch = {"batch", NULL, "leave after the commands of --ex", 0};

static struct error *check_options(struct invocation *call)
{
	if (call->json || option_given(call, &opt_output))
		return usage_error(call, "the output is gdb's, so --json and -o do not apply");
	if (option_given(call, &opt_process))
		return usage_error(call, "gdb follows PROGRAM alone, so --process does not apply");
	if (call->launch && !call->launch[0])
		return usage_error(call, "a program must follow `--`");
	return call->launch || call->words.len ? NULL : visit_lacks_target(call);
}

static struct error *run_debug(struct invocation *call)
{
	double seconds = 0;
	TRY(check_options(call));
	TRY(option_seconds(call, &opt_after, &seconds));
	VEC(const char *) commands = {0};
	size_t cursor = 0;
	for (const char *command; (command = option_next(call, &opt_ex, &cursor));)
		vec_push(&commands, command);
	struct debug_options options = {
		.session = &call->session,
		.target = call->launch ? NULL : call->words.items[0],
		.launch = call->launch,
		.methods = words_after_target(call),
		.commands = {commands.items, commands.len},
		.is_batch = option_given(call, &opt_batch),
		.keep_running = option_given(call, &opt_keep_running),
		.after_ns = (uint64_t)(seconds * NS_PER_SECOND),
	};
	int code = 0;
	struct error *err = debug_run(&options, &code);
	call->status = code ? EXIT_FAILED : EXIT_DONE;
	vec_deinit(&commands);
	return err;
}

const struct command debug_command = {
	.name = "debug",
	.summary = "stop in a method, in gdb, with the JIT's code known",
	.arguments = "TARGET [WHAT...]",
	.description =
		"Runs gdb on a process, a core or a program that it starts, and stops at the\n"
		"first instruction of WHAT, which need not have been compiled yet. WHAT may also\n"
		"be FILE:LINE. gdb knows the JIT's names, frames, lines and variables, and its\n"
		"`break` takes the names that jitglass takes.\n"
		"\n"
		"This is the one command that may change a target: gdb stops it, and writes\n"
		"breakpoints into its code. When you leave, an attached process runs on, with\n"
		"its code as it was.",
	.examples = "jitglass debug Add -- dotnet App.dll\n"
		    "jitglass debug 4711 Cart.Total --batch --ex bt --ex 'info args'\n"
		    "jitglass debug core.4711",
	.options = OPTION_LIST(&opt_ex, &opt_batch),
	.launches = true,
	.run = run_debug,
};
