#include <unistd.h>

#include "base/clock.h"
#include "cli/visit.h"
#include "output/profile/profile.h"
#include "program/sampled_threads.h"
#include "select/shares.h"
#include "session/profile.h"

static const struct option_spec opt_duration = {
	"duration", "SECONDS", "how long: 10 unless given, or all of PROGRAM; 0 is until Ctrl-C",
	'd'};
static const struct option_spec opt_rate = {"rate", "HZ",
					    "samples a second for each thread; 99 unless given", 0};
static const struct option_spec opt_wall = {"wall", NULL, "sample waiting threads too", 0};
static const struct option_spec opt_top = {"top", "N", "how many methods the text shows", 0};
static const struct option_spec opt_sort = {
	"sort", "self|total|caused", "order the methods by that count; caused unless given", 0};
static const struct option_spec opt_focus = {"focus", "WHAT", "show a method's callers and callees",
					     0};
static const struct option_spec opt_pause = {
	"pause", NULL, "sample by brief pauses, even where perf events are allowed", 0};

enum { DEFAULT_RATE_HZ = 99, RATE_MAX_HZ = 10000, DEFAULT_SECONDS = 10 };

struct request {
	struct invocation *call;
	struct session_profile profile;
	double seconds; // 0 for no end of its own
	struct profile_view view;
	struct error
		*miss; // of --thread or --focus, which must not keep the samples from being saved
};

// Without a match for --thread or --focus, it shows the whole profile, which took time to make.
static void report(void *arg, struct program *program)
{
	struct request *request = arg;
	struct invocation *call = request->call;
	const char *thread = option_text(call, &opt_sampled_thread);
	request->miss = program_choose_threads(program, thread);
	if (!thread || request->miss)
		program_set_aside_idle_threads(program);
	struct shares shares;
	shares_init(&shares, program, program_samples(program));
	struct profile_view view = request->view;
	view.shares = &shares;
	const char *focus = option_text(call, &opt_focus);
	if (focus && !request->miss)
		request->miss = select_shares(&shares, focus, &view.focus);
	if (call->json)
		profile_put_keys(call->json, &view);
	else
		profile_print(call->out, &view);
	vec_deinit(&view.focus);
	shares_deinit(&shares);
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
	long rate = DEFAULT_RATE_HZ, top = 0;
	struct request request = {
		.call = call,
		.profile = {.report = report, .arg = &request},
		.seconds = call->launch ? 0 : DEFAULT_SECONDS,
	};
	if (words_after_target(call).len)
		return usage_error(call, "profile takes one target, and no '%s'",
				   words_after_target(call).items[0]);
	TRY(option_seconds(call, &opt_duration, &request.seconds));
	TRY(option_integer(call, &opt_rate, 1, RATE_MAX_HZ, &rate));
	TRY(option_integer(call, &opt_top, 1, INT32_MAX, &top));
	request.view = (struct profile_view){
		.top = (size_t)top,
		.order = (enum share_order)option_choice(call, &opt_sort,
							 call->json ? SORT_SELF : SORT_CAUSED)};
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
	if (!err)
		return request.miss;
	error_destroy(request.miss);
	return err;
}

const struct command profile_command = {
	.name = "profile",
	.summary = "show where the time goes, and which methods are to blame",
	.arguments = "TARGET",
	.description =
		"Samples a process. It shows how the time divides between managed code, garbage\n"
		"collection, compiling, exceptions and locks, which of the program's own methods\n"
		"caused it, and the instructions at which the first of them did.\n"
		"\n"
		"Ctrl-C keeps what was gathered. A saved profile is a target for profile, disasm,\n"
		"report and export.",
	.examples = "jitglass profile 4711\n"
		    "jitglass profile 4711 -d 30 --save shop.jitglass\n"
		    "jitglass profile shop.jitglass --focus Cart.Total\n"
		    "jitglass disasm shop.jitglass Cart.Total\n"
		    "jitglass profile --rate 999 -- dotnet App.dll",
	.options = OPTION_LIST(&opt_duration, &opt_rate, &opt_wall, &opt_save, &opt_with_data,
			       &opt_top, &opt_sort, &opt_focus, &opt_sampled_thread, &opt_pause),
	.launches = true,
	.run = run_profile,
};
