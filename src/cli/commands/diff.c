#include "cli/visit.h"
#include "listing/changes.h"
#include "output/results.h"

static const struct option_spec opt_summary = {"summary", NULL, "only the table of sizes", 0};
static const struct option_spec opt_context = {
	"context", "N", "equal instructions shown around each change; 3 unless given", 'U'};

enum { CONTEXT_DEFAULT = 3, CONTEXT_MAX = 1000000 };

struct diff_run {
	struct method_option methods;
	struct program *before; // NULL to compare the tiers of one program
	long context;
};

static struct error *show(struct invocation *call, struct diff_run *run, struct changes *changes)
{
	if (call->json) {
		json_put_int(call->json, "unchanged", (int64_t)changes->unchanged);
		json_begin_array(call->json, "methods");
	} else if (!run->before && !changes->methods.len && !changes->unchanged) {
		out_line(call->out, STYLE_PLAIN, "No method%s has been compiled at a second tier.",
			 run->methods.words.len ? " that matches" : "");
	} else {
		changes_print_summary(call->out, changes);
	}
	vec_each (method, &changes->methods) {
		bool with_lines = method->versions[BEFORE] && method->versions[AFTER] &&
				  !option_given(call, &opt_summary) && !call->out->failure;
		if (with_lines)
			TRY(changes_compare(changes, method));
		if (call->json)
			changes_put_method(call->json, changes, method, with_lines);
		else if (with_lines)
			changes_print_method(call->out, changes, method, (size_t)run->context);
	}
	if (call->json)
		json_end(call->json);
	return NULL;
}

static struct error *compare(struct invocation *call, struct program *after, void *arg)
{
	struct diff_run *run = arg;
	struct changes changes = {
		.programs = {run->before ? run->before : after, after},
		.syntax = option_text(call, &opt_syntax),
	};
	struct error *err =
		changes_find(&changes, run->methods.selector, run->methods.words.len > 0);
	if (!err)
		err = selector_check(run->methods.selector);
	if (!err)
		err = show(call, run, &changes);
	if (changes.methods.len)
		call->status = EXIT_ANSWER_NO;
	changes_deinit(&changes);
	return err;
}

static struct error *run_diff(struct invocation *call)
{
	size_t targets = call->words.len + (call->launch != NULL);
	if (targets < 1 || targets > SIDES)
		return usage_error(call, "diff takes one target or two; methods follow --method");
	struct diff_run run = {.context = CONTEXT_DEFAULT};
	TRY(option_integer(call, &opt_context, 0, CONTEXT_MAX, &run.context));
	// A fault of the second target is found before the first is compiled.
	if (call->words.len == SIDES)
		TRY(session_identify(call->words.items[1], &(enum target_type){0}));
	method_option_init(&run.methods, call, PRECOMPILED_ALWAYS);
	struct error *err = NULL;
	if (targets == SIDES)
		err = session_open(&call->session, call->words.items[0],
				   method_option_words(&run.methods), &run.before);
	if (!err)
		err = method_option_visit(&run.methods, call, compare, &run);
	err = session_close(run.before, err);
	method_option_deinit(&run.methods);
	return err;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "compare the code of two tiers, or of two runs",
	.arguments = "TARGET [TARGET]",
	.description =
		"With one target, compares each method's oldest version with the one that runs\n"
		"now. With two, compares the code that runs in each. Addresses, padding and the\n"
		"numbers of labels make no difference. The exit code is 1 if anything differs.",
	.examples = "jitglass diff 4711 --method Cart.Total\n"
		    "jitglass diff before.jitglass after.jitglass --summary\n"
		    "jitglass diff old/Shop.dll new/Shop.dll --method 'Cart.*'\n"
		    "jitglass diff before.jitglass -- dotnet App.dll",
	.options = OPTION_LIST(&opt_method, &opt_exact, &opt_summary, &opt_context, &opt_syntax),
	.launches = true,
	.compiles = true,
	.run = run_diff,
};
