#include "output/report/report.h"

#include "base/text.h"
#include "cli/visit.h"
#include "profile/aggregator.h"
#include "program/data.h"
#include "program/sampled_threads.h"

static const struct option_spec opt_async = {
	"async", NULL, "also show the pending awaits, which takes a scan of the heap", 0};

struct report_run {
	struct method_option methods;
	struct out file;
	size_t written;
};

// A part that this kind of target does not have is simply left out of the page.
static void warn_unless_absent(struct diagnostics *diagnostics, struct error *err)
{
	if (err && (err->code == ERR_UNAVAILABLE || err->code == ERR_UNSUPPORTED))
		error_destroy(err);
	else
		diagnostics_partial_error(diagnostics, err);
}

// A snapshot has paid for the scan already, if it has them at all.
static bool find_awaits(struct invocation *call, struct program *program, struct await_chains *out)
{
	bool is_asked = option_given(call, &opt_async);
	if (!is_asked && !program_info(program)->is_saved)
		return false;
	struct error *err = program_awaits(program, out);
	bool is_found = !err;
	if (is_asked)
		diagnostics_partial_error(call->diagnostics, err);
	else
		warn_unless_absent(call->diagnostics, err);
	return is_found;
}

static struct error *write_report(struct invocation *call, struct program *program, void *arg)
{
	struct report_run *run = arg;
	program_withhold(program, (struct withholding){option_given(call, &opt_with_data),
						       option_given(call, &opt_no_source)});
	if (option_given(call, &opt_sampled_thread))
		TRY(program_choose_threads(program, option_text(call, &opt_sampled_thread)));
	else
		program_set_aside_idle_threads(program);
	struct method_list methods = {0};
	struct stacks stacks = {.with_variables = option_given(call, &opt_with_data)};
	struct await_chains awaits = {0};
	struct pins pins = {0};
	struct samples of_stacks = {0};
	struct error *err = method_option_select(&run->methods, program, &methods);
	// A program with no JIT still has threads, and may have a profile.
	if (err && err->code == ERR_NO_JIT) {
		diagnostics_warn_error(call->diagnostics, err);
		err = NULL;
	}
	if (!err) {
		warn_unless_absent(call->diagnostics, program_stacks(program, 0, &stacks));
		warn_unless_absent(call->diagnostics, program_pins(program, &pins));
		samples_of_stacks(&stacks, &of_stacks);
		struct report report = {
			.program = program,
			.methods = &methods,
			.syntax = option_text(call, &opt_syntax),
			.with_data = option_given(call, &opt_with_data),
			.samples = program_samples(program) ? program_samples(program) : &of_stacks,
			.stacks = &stacks,
			.pins = &pins,
			.awaits = find_awaits(call, program, &awaits) ? &awaits : NULL,
		};
		run->written = report_write(&run->file, &report);
	}
	samples_deinit(&of_stacks);
	await_chains_deinit(&awaits);
	pins_deinit(&pins);
	stacks_deinit(&stacks);
	vec_deinit(&methods);
	return err;
}

static struct error *run_report(struct invocation *call)
{
	const char *path = option_text(call, &opt_output);
	if (!path)
		return usage_error(call, "say where the page goes, with -o FILE.html");
	if (words_after_target(call).len)
		return usage_error(call, "report takes one target; methods follow --method");
	struct report_run run = {0};
	TRY(out_open(&run.file, path));
	method_option_init(&run.methods, call, PRECOMPILED_IF_NO_OTHER);
	struct error *err = method_option_visit(&run.methods, call, write_report, &run);
	method_option_deinit(&run.methods);
	TRY(out_finish(&run.file, err));
	if (call->json) {
		json_put_string(call->json, "file", path);
		json_put_int(call->json, "method_count", (int64_t)run.written);
	} else if (strcmp(path, "-") != 0) {
		out_line(call->out, STYLE_PLAIN, "Wrote %s, with %zu method%s.", path, run.written,
			 text_plural(run.written));
	}
	return NULL;
}

const struct command report_command = {
	.name = "report",
	.summary = "write all of it into one web page",
	.arguments = "TARGET -o FILE.html",
	.description =
		"Writes one page that needs no network: what is wrong, the methods with their\n"
		"source, IL, machine code, flow graphs, tiers and calls, the threads and the\n"
		"pins. A snapshot from `jitglass profile --save` adds where the time went, a\n"
		"flame graph, and heat on the instructions.",
	.examples = "jitglass report 4711 -o shop.html\n"
		    "jitglass report run.jitglass --method 'Shop.*' -o shop.html",
	.options = OPTION_LIST(&opt_method, &opt_exact, &opt_sampled_thread, &opt_syntax,
			       &opt_async, &opt_no_source, &opt_with_data),
	.launches = true,
	.compiles = true,
	.makes_file = true,
	.run = run_report,
};
