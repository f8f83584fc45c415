#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/word_list.h"
#include "cli/visit.h"
#include "output/export/formats.h"
#include "profile/aggregator.h"
#include "program/data.h"
#include "program/sampled_threads.h"
#include "target/target.h"

#define FORMAT_NAMES "folded|pprof|perf-script|perfmap|elf|dot|objects"

static const struct option_spec opt_format = {"format", FORMAT_NAMES, "what to write", 'f'};

// A format is written from the samples or from the methods, or fills a folder.
struct format {
	bool is_binary;
	struct error *(*write_samples)(struct out *out, struct program *program,
				       const struct samples *samples);
	struct error *(*write_methods)(struct out *out, struct program *program,
				       const struct method_list *methods);
	// Takes the place of write_methods() when there is no --method.
	struct error *(*write_overview)(struct out *out, struct program *program,
					const struct method_list *methods);
	struct error *(*write_folder)(struct program *program, const char *folder, size_t *written);
};

static const struct format formats[] = {
	{.write_samples = folded_write},
	{.write_samples = pprof_write, .is_binary = true},
	{.write_samples = perf_script_write},
	{.write_methods = perfmap_write},
	{.write_methods = symbol_file_write,
	 .write_overview = symbol_file_write_all,
	 .is_binary = true},
	{.write_methods = dot_write_flow, .write_overview = dot_write_calls},
	{.write_folder = objects_write},
};

struct export_run {
	const struct format *format;
	struct method_option methods;
	struct out file;
};

static bool passes_through(const struct samples *samples, const struct sample_stack *stack,
			   const struct map *method_ids)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (map_find(method_ids, samples->frames.items[stack->frames[i]].method))
			return true;
	return false;
}

// With --method, only the stacks that pass through one of them.
static struct error *write_chosen_samples(struct export_run *run, struct program *program,
					  const struct samples *samples)
{
	struct method_list methods = {0};
	struct map ids = {0};
	struct error *err = run->methods.words.len
				    ? method_option_select(&run->methods, program, &methods)
				    : NULL;
	vec_each (method, &methods)
		map_insert(&ids, (*method)->id, NULL);
	struct samples view = *samples; // shares all but the list of stacks
	memset(&view.stacks, 0, sizeof(view.stacks));
	vec_each (stack, &samples->stacks)
		if (!ids.len || passes_through(samples, stack, &ids))
			vec_push(&view.stacks, *stack);
	if (!err)
		err = run->format->write_samples(&run->file, program, &view);
	vec_deinit(&view.stacks);
	map_deinit(&ids);
	vec_deinit(&methods);
	return err;
}

static struct error *export_samples(struct export_run *run, struct program *program)
{
	if (program_samples(program))
		return write_chosen_samples(run, program, program_samples(program));
	struct stacks stacks = {0};
	struct samples samples = {0};
	struct error *err = program_stacks(program, 0, &stacks);
	samples_of_stacks(&stacks, &samples);
	if (!err)
		err = write_chosen_samples(run, program, &samples);
	if (!err)
		diagnostics_warn(program_info(program)->diagnostics,
				 "%s holds no profile, so each thread's stack counts once; "
				 "`jitglass profile --save FILE` makes one",
				 program_info(program)->title);
	samples_deinit(&samples);
	stacks_deinit(&stacks);
	return err;
}

static bool is_open_in(pid_t pid, const char *path)
{
	struct stat file, open_file;
	if (stat(path, &file) < 0)
		return false;
	struct word_list descriptors = {0};
	word_list_add_paths(&descriptors, 0, "/proc/%d/fd/*", pid);
	bool found = false;
	vec_each (descriptor, &descriptors)
		found |= stat(*descriptor, &open_file) == 0 && open_file.st_dev == file.st_dev &&
			 open_file.st_ino == file.st_ino;
	word_list_deinit(&descriptors);
	return found;
}

// perf wants a process's map at the path where we read one too, so the last export is an input of
// the next. It may be renewed, unless the process writes that map, or has no other record of its
// code.
static void allow_renewing_perf_map(struct program *program, const char *path)
{
	const struct program_info *info = program_info(program);
	if (path && fnmatch("perf-*.map", path_basename(path), 0) == 0 && info->is_running &&
	    info->runtimes.len > 1 && !is_open_in(info->pid, path))
		file_allow_replacing(path);
}

static struct error *export_program(struct invocation *call, struct program *program, void *arg)
{
	struct export_run *run = arg;
	program_withhold(program,
			 (struct withholding){.with_data = option_given(call, &opt_with_data)});
	const struct format *format = run->format;
	if (format->write_methods == perfmap_write)
		allow_renewing_perf_map(program, option_text(call, &opt_output));
	TRY(file_check_uses());
	if (format->write_samples) {
		TRY(program_choose_threads(program, option_text(call, &opt_sampled_thread)));
		return export_samples(run, program);
	}
	struct method_list methods = {0};
	struct error *err = method_option_select(&run->methods, program, &methods);
	if (!err && format->write_overview && !run->methods.words.len)
		err = format->write_overview(&run->file, program, &methods);
	else if (!err)
		err = format->write_methods(&run->file, program, &methods);
	vec_deinit(&methods);
	return err;
}

static struct error *fill_folder(struct invocation *call, struct program *program, void *arg)
{
	const struct export_run *run = arg;
	const char *folder = option_text(call, &opt_output);
	size_t written = 0;
	TRY(run->format->write_folder(program, folder, &written));
	if (call->json) {
		json_put_string(call->json, "format", option_text(call, &opt_format));
		json_put_string(call->json, "file", folder);
		json_put_int(call->json, "objects", (int64_t)written);
	} else {
		out_line(call->out, STYLE_PLAIN, "Wrote %zu object%s to %s", written,
			 text_plural(written), folder);
	}
	return NULL;
}

static struct error *export_folder(struct invocation *call, struct export_run *run,
				   const char *path)
{
	if (out_is_standard(path))
		return usage_error(call, "say which folder to fill, with -o FOLDER");
	if (option_given(call, &opt_method))
		return usage_error(call, "objects are written whole, so --method does not apply");
	return visit_programs(call, NULL, fill_folder, run);
}

static struct error *run_export(struct invocation *call)
{
	int choice = option_choice(call, &opt_format, -1);
	const char *path = option_text(call, &opt_output);
	if (choice < 0)
		return usage_error(call, "export needs --format " FORMAT_NAMES);
	if (words_after_target(call).len)
		return usage_error(call, "export takes one target; methods follow --method");
	struct export_run run = {.format = &formats[choice]};
	if (option_given(call, &opt_sampled_thread) && !run.format->write_samples)
		return usage_error(call, "--thread applies to folded, pprof and perf-script");
	if (run.format->write_folder)
		return export_folder(call, &run, path);
	if (!path && (call->json || (run.format->is_binary && isatty(STDOUT_FILENO))))
		return usage_error(call, "say where the export goes, with -o FILE");
	TRY(out_open(&run.file, path));
	method_option_init(&run.methods, call, PRECOMPILED_IF_NO_OTHER);
	struct error *err = method_option_visit(&run.methods, call, export_program, &run);
	method_option_deinit(&run.methods);
	TRY(out_finish(&run.file, err));
	if (call->json) {
		json_put_string(call->json, "format", option_text(call, &opt_format));
		json_put_string(call->json, "file", path);
	}
	return NULL;
}

const struct command export_command = {
	.name = "export",
	.summary = "write profiles and code in the formats of other tools",
	.arguments = "TARGET --format FORMAT -o PATH",
	.description =
		"Hands what jitglass knows to other tools.\n"
		"\n"
		"  folded       stacks with counts, for flame graph tools\n"
		"  pprof        a profile for go tool pprof, Pyroscope and Parca\n"
		"  perf-script  samples as `perf script` prints them, for speedscope\n"
		"  perfmap      names for `perf report`\n"
		"  elf          code, unwind data, lines and variables, for gdb, lldb and objdump\n"
		"  dot          for Graphviz: the control flow of each --method, or else\n"
		"               which method calls which\n"
		"  objects      what was registered with the GDB JIT interface, byte for byte,\n"
		"               into the folder PATH\n"
		"\n"
		"The first three want a snapshot from `jitglass profile --save`; of any other\n"
		"target they count each thread's stack once.",
	.examples = "jitglass export run.jitglass --format pprof -o cpu.pb.gz\n"
		    "jitglass export 4711 --format perfmap -o /tmp/perf-4711.map\n"
		    "jitglass export 4711 --format dot --method Cart.Total | dot -Tsvg > flow.svg",
	.options = OPTION_LIST(&opt_format, &opt_method, &opt_exact, &opt_sampled_thread,
			       &opt_with_data),
	.launches = true,
	.compiles = true,
	.makes_file = true,
	.run = run_export,
};
