#include <unistd.h>

#include "base/clock.h"
#include "cli/visit.h"
#include "output/results.h"
#include "program/program.h"
#include "session/profile.h"

static const struct option_spec opt_duration = {
	"duration", "SECONDS", "how long: 10 unless given, or all of PROGRAM; 0 is until Ctrl-C",
	'd'};
static const struct option_spec opt_rate = {"rate", "HZ",
					    "samples a second for each thread; 99 unless given", 0};
static const struct option_spec opt_wall = {"wall", NULL, "sample waiting threads too", 0};
static const struct option_spec opt_top = {"top", "N",
					   "how many methods the text shows; 20 unless given", 0};
static const struct option_spec opt_pause = {
	"pause", NULL, "sample by brief pauses, even where perf events are allowed", 0};

enum { DEFAULT_RATE_HZ = 99, RATE_MAX_HZ = 10000, DEFAULT_SECONDS = 10, DEFAULT_TOP = 20 };

struct request {
	struct invocation *call;
	struct session_profile profile;
	double seconds; // 0 for no end of its own
	long top;
};

static void report(void *arg, struct program *program)
{
	const struct request *request = arg;
	if (request->call->json)
		profile_put_keys(request->call->json, program);
	else
		profile_print(request->call->out, program, (size_t)request->top);
}

static struct error *profile_target(struct invocation *call, const struct request *request)
{
	if (!call->words.len)
		return visit_lacks_target(call);
	return session_profile(&request->profile, &call->session, call->words.items[0],
			       (uint64_t)(request->seconds * NS_PER_SECOND));
}

static struct error *profile_program(struct invocation *call, const struct request *request)
{
	struct session_launch run = {0};
	TRY(visit_start_launch(call, (struct launch_options){.undisturbed = true}, request->seconds,
			       &run));
	session_profile_launch(&request->profile, &run);
	return visit_finish_launch(call, &run);
}

static struct error *run_profile(struct invocation *call)
{
	long rate = DEFAULT_RATE_HZ;
	struct request request = {
		.call = call,
		.profile = {.report = report, .arg = &request},
		.seconds = call->launch ? 0 : DEFAULT_SECONDS,
		.top = DEFAULT_TOP,
	};
	if (words_after_target(call).len)
		return usage_error(call, "profile takes one target, and no '%s'",
				   words_after_target(call).items[0]);
	TRY(option_seconds(call, &opt_duration, &request.seconds));
	TRY(option_integer(call, &opt_rate, 1, RATE_MAX_HZ, &rate));
	TRY(option_integer(call, &opt_top, 1, INT32_MAX, &request.top));
	request.profile.options = (struct profile_options){
		.rate_hz = (uint32_t)rate,
		.wall = option_given(call, &opt_wall),
		.by_pausing = option_given(call, &opt_pause),
	};
	struct saving saving = {.withholding.with_data = option_given(call, &opt_with_data)};
	const char *path = option_text(call, &opt_save);
	if (path && strcmp(path, "-") == 0 && call->out->fd == STDOUT_FILENO)
		return usage_error(call, "with `--save -`, send the table elsewhere with -o FILE");
	if (path) {
		TRY(saving_begin(&saving, path));
		request.profile.saving = &saving;
	}
	struct error *err =
		call->launch ? profile_program(call, &request) : profile_target(call, &request);
	saving_deinit(&saving);
	return err;
}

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
	.options = OPTION_LIST(&opt_duration, &opt_rate, &opt_wall, &opt_save, &opt_with_data,
			       &opt_top, &opt_pause),
	.launches = true,
	.run = run_profile,
};
