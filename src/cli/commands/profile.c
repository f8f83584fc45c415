#include "output/profile.h"

#include <unistd.h>

#include "base/clock.h"
#include "cli/code_options.h"
#include "cli/launching.h"
#include "cli/saving.h"
#include "profile/run.h"
#include "program/samples.h"

enum { DEFAULT_RATE_HZ = 99, RATE_MAX_HZ = 10000, DEFAULT_SECONDS = 10, DEFAULT_TOP = 20 };

struct request {
	struct profile_options options;
	double seconds; // 0 for no end of its own
	long top;
	struct saving *saving; // NULL without --save
};

static struct error *report(struct invocation *call, struct program *program,
			    const struct request *request)
{
	const struct samples *samples = program_samples(program);
	session_add_source_folders(call, program);
	if (!samples->total && !samples->wall)
		diagnostics_warn(call->diagnostics,
				 "no thread of %s was found running; --wall shows where "
				 "they wait",
				 program_info(program)->title);
	// Native code is profiled all the same, so a JIT that cannot be read is only a warning.
	struct error *unread = program_require_runtime(program);
	if (unread && (unread->code == ERR_NO_PROCESS || unread->code == ERR_NO_JIT) &&
	    !program_info(program)->advice)
		error_destroy(unread);
	else
		diagnostics_warn_error(call->diagnostics, unread);
	if (call->json)
		profile_put_keys(call->json, program);
	else
		profile_print(call->out, program, (size_t)request->top);
	if (!request->saving)
		return NULL;
	return saving_write(request->saving, program,
			    (struct withholding){.with_data = option_given(call, "with-data")},
			    &(struct snapshot){0});
}

static struct error *profile_running(struct invocation *call, struct program *program,
				     const struct request *request)
{
	TRY(profile_process(program, &request->options,
			    (uint64_t)(request->seconds * NS_PER_SECOND)));
	if (target_alive(program_target(program))) {
		TRY(report(call, program, request));
		diagnostics_partial_error(call->diagnostics,
					  target_check_reads(program_target(program)));
		return NULL;
	}
	// Each read that fails from here on would give a warning of its own.
	struct diagnostics earlier = *call->diagnostics;
	*call->diagnostics = (struct diagnostics){0};
	struct error *err = report(call, program, request);
	diagnostics_deinit(call->diagnostics);
	*call->diagnostics = earlier;
	diagnostics_warn(call->diagnostics, "%s exited while it was sampled%s",
			 program_info(program)->title,
			 request->saving ? ", so only the code with samples is saved" : "");
	return err;
}

static struct error *profile_target(struct invocation *call, struct program *program, void *arg)
{
	const struct request *request = arg;
	const struct target *target = program_target(program);
	if (target && target_is_running(target))
		return profile_running(call, program, request);
	if (!program_samples(program))
		return error_hint(
			error_new(ERR_UNSUPPORTED, "%s does not run, and holds no samples",
				  program_info(program)->title),
			"Give a process id, `-- PROGRAM`, or a file from `profile --save`.");
	return report(call, program, request);
}

static void pass_on_diagnostics(struct diagnostics *to, const struct diagnostics *from)
{
	vec_each (warning, &from->warnings)
		diagnostics_warn(to, "%s", *warning);
	to->partial |= from->partial;
}

static struct error *profile_program(struct invocation *call, const struct request *request)
{
	struct launch *launch;
	TRY(launching_start(call, request->seconds, &launch));
	struct stop_event stop;
	struct program *program = NULL;
	struct error *err = profile_launch(launch, &request->options, option_text(call, "dac"),
					   &stop, &program);
	if (program) {
		launching_inform(program, &stop);
		err = target_check_cpu(program_target(program));
		if (!err)
			err = report(call, program, request);
		pass_on_diagnostics(call->diagnostics, program_info(program)->diagnostics);
		program_destroy(program);
	}
	while (launching_await(launch, &stop))
		launching_pass_over(call, &stop);
	return launching_finish(call, launch, err);
}

static struct error *run_profile(struct invocation *call)
{
	long rate = DEFAULT_RATE_HZ;
	struct request request = {.seconds = call->launch ? 0 : DEFAULT_SECONDS,
				  .top = DEFAULT_TOP};
	if (session_rest(call).len)
		return usage_error(call, "profile takes one target, and no '%s'",
				   session_rest(call).items[0]);
	TRY(option_seconds(call, "duration", &request.seconds));
	TRY(option_integer(call, "rate", 1, RATE_MAX_HZ, &rate));
	TRY(option_integer(call, "top", 1, INT32_MAX, &request.top));
	request.options = (struct profile_options){
		.rate_hz = (uint32_t)rate,
		.wall = option_given(call, "wall"),
		.by_pausing = option_given(call, "pause"),
	};
	struct saving saving = {0};
	const char *path = option_text(call, "save");
	if (path && strcmp(path, "-") == 0 && call->out->fd == STDOUT_FILENO)
		return usage_error(call, "with `--save -`, send the table elsewhere with -o FILE");
	if (path) {
		TRY(saving_begin(&saving, path));
		request.saving = &saving;
	}
	struct error *err = call->launch ? profile_program(call, &request)
					 : session_visit(call, NULL, profile_target, &request);
	saving_deinit(&saving);
	return err;
}

static const struct option_spec options[] = {
	{"duration", "SECONDS", "how long: 10 unless given, or all of PROGRAM; 0 is until Ctrl-C",
	 'd'},
	{"rate", "HZ", "samples a second for each thread; 99 unless given", 0},
	{"wall", NULL, "sample waiting threads too", 0},
	{"save", "FILE", "write a snapshot with the samples", 0},
	OPTION_WITH_DATA,
	{"top", "N", "how many methods the text shows; 20 unless given", 0},
	{"pause", NULL, "sample by brief pauses, even where perf events are allowed", 0},
	{0},
};

const struct command profile_command = {
	.name = "profile",
	.summary = "show where the time goes, down to the instruction",
	.arguments = "TARGET",
	.description =
		"Samples a process, and shows its hottest methods and the hottest\n"
		"instructions of the first. Ctrl-C keeps what was gathered. A saved profile\n"
		"is a target for profile, disasm, report and export.",
	.examples = "jitglass profile 4711\n"
		    "jitglass profile 4711 -d 30 --save shop.jitglass\n"
		    "jitglass disasm shop.jitglass Cart.Total\n"
		    "jitglass profile --rate 999 -- dotnet App.dll",
	.options = options,
	.launches = true,
	.run = run_profile,
};
