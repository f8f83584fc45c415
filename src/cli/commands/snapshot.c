#include "base/text.h"
#include "cli/visit.h"
#include "session/saving.h"

static const struct option_spec opt_async = {
	"async", NULL, "also save the pending awaits, which takes a scan of the heap", 0};

static void put_summary(struct json *json, const char *path, const struct snapshot *snapshot)
{
	json_begin_object(json, "snapshot");
	json_put_string(json, "file", path);
	json_put_int(json, "size", (int64_t)snapshot->file.len);
	json_put_int(json, "methods", (int64_t)snapshot->methods);
	json_put_int(json, "stubs", (int64_t)snapshot->stubs);
	json_put_int(json, "threads", (int64_t)snapshot->threads);
	json_put_int(json, "pins", (int64_t)snapshot->pins);
	json_end(json);
}

static void print_summary(struct out *out, const char *title, const char *path,
			  const struct snapshot *snapshot)
{
	out_line(out, STYLE_PLAIN,
		 "Saved %zu method%s, %zu stub%s, %zu thread%s and %zu pin%s of %s to %s (%zu KB).",
		 snapshot->methods, text_plural(snapshot->methods), snapshot->stubs,
		 text_plural(snapshot->stubs), snapshot->threads, text_plural(snapshot->threads),
		 snapshot->pins, text_plural(snapshot->pins), title,
		 strcmp(path, "-") == 0 ? "standard output" : path, snapshot->file.len / 1024);
}

static struct error *save(struct invocation *call, struct program *program, void *arg)
{
	struct saving *saving = arg;
	// Without a runtime there is nothing to save, unless it is a profile of native code.
	if (!program_samples(program))
		TRY(program_require_runtime(program));
	struct snapshot snapshot;
	TRY(saving_write(saving, program, &snapshot));
	if (call->json)
		put_summary(call->json, saving->path, &snapshot);
	else
		print_summary(call->out, program_info(program)->title, saving->path, &snapshot);
	return NULL;
}

static struct error *run_snapshot(struct invocation *call)
{
	alloc_prefer_huge_pages();
	const char *path = option_text(call, &opt_output);
	if (words_after_target(call).len)
		return usage_error(call, "snapshot takes one target; name the file with -o");
	if (!path)
		return usage_error(call, "snapshot needs -o FILE, or `-o -` for standard output");
	struct saving saving = {.withholding = {option_given(call, &opt_with_data),
						option_given(call, &opt_no_source)},
				.with_awaits = option_given(call, &opt_async)};
	TRY(saving_begin(&saving, path));
	struct error *err = visit_programs(call, NULL, save, &saving);
	saving_deinit(&saving);
	return err;
}

const struct command snapshot_command = {
	.name = "snapshot",
	.summary = "save methods, code, IL, stacks and pins in a file that opens anywhere",
	.arguments = "TARGET -o FILE",
	.description =
		"Saves what was compiled, with the names that it refers to, its IL and source\n"
		"lines, and the stacks and pins, but not the heap, the program's arguments or\n"
		"strings made at run time. The file is a target for the other commands, on a\n"
		"machine with neither the runtime nor the program. It is an SQLite database,\n"
		"which you may query.",
	.examples = "jitglass snapshot 4711 -o shop.jitglass\n"
		    "jitglass disasm shop.jitglass Cart.Total\n"
		    "kubectl exec shop -- jitglass snapshot 1 -o - > shop.jitglass\n"
		    "jitglass snapshot -o run.jitglass -- dotnet App.dll",
	.options = OPTION_LIST(&opt_async, &opt_no_source, &opt_with_data),
	.launches = true,
	.compiles = true,
	.makes_file = true,
	.run = run_snapshot,
};
