#include "output/report/report.h"

#include "output/awaits.h"
#include "output/findings.h"
#include "output/report/code.h"
#include "output/results.h"
#include "output/stacks.h"

// The files of page/, which the build embeds.
extern const unsigned char report_markup[], report_style[], report_script[];
extern const size_t report_markup_size, report_style_size, report_script_size;

// A jitdump or a perf map is only the way in which some runtime tells of its code.
static void put_runtimes(struct json *json, const char *key, const struct program_info *info,
			 bool are_records)
{
	json_begin_array(json, key);
	vec_each (each, &info->runtimes) {
		const struct program_runtime *runtime = *each;
		if ((runtime->ops->artifacts != NULL) != are_records)
			continue;
		char *text = xasprintf("%s%s%s", runtime->ops->title, *runtime->version ? " " : "",
				       runtime->version);
		json_put_string(json, NULL, text);
		free(text);
	}
	json_end(json);
}

// The findings have the exception of a crash.
static void print_exceptions(struct out *out, const struct stacks *stacks)
{
	vec_each (stack, stacks) {
		if (!stack->facts.exception || stack->tid == stacks->crashed_tid)
			continue;
		out_text(out, STYLE_PLAIN, "Thread ");
		thread_print_id(out, STYLE_PLAIN, stack);
		out_line(out, STYLE_PLAIN, " is throwing or handling an exception.");
		exception_print(out, stack->facts.exception, "", 2);
	}
}

static void write_index(struct out *out, const struct report *report,
			const struct contents *contents)
{
	const struct program_info *info = program_info(report->program);
	struct styled_text text = {0};
	struct pack pack;
	struct json *json = &pack.json;
	pack_begin(&pack);
	json_put_string(json, "title", info->title);
	json_put_string(json, "command", info->command);
	json_put_string(json, "arch", info->arch->name);
	put_runtimes(json, "runtimes", info, false);
	put_runtimes(json, "records", info, true);
	json_put_bool(json, "withData", report->with_data);
	json_put_int(json, "threads", (int64_t)report->stacks->len);
	json_put_int(json, "pins", (int64_t)report->pins->len);
	findings_print(styled_begin(&text), report->stacks);
	print_exceptions(&text.out, report->stacks);
	json_put_string(json, "findings", styled_end(&text));
	styled_begin(&text);
	if (report->awaits)
		awaits_print(&text.out, report->awaits);
	json_put_string(json, "awaits", styled_end(&text));
	contents_put(&pack, contents, report->samples);
	pack_finish(&pack, "index", out);
	styled_deinit(&text);
}

static void write_threads(struct out *out, struct stacks *stacks)
{
	struct styled_text text = {0};
	struct pack pack;
	pack_begin(&pack);
	stacks_print(styled_begin(&text), stacks, false);
	json_put_string(&pack.json, "all", styled_end(&text));
	stacks_keep_own_frames(stacks);
	stacks_print(styled_begin(&text), stacks, false);
	json_put_string(&pack.json, "own", styled_end(&text));
	pack_finish(&pack, "threads", out);
	styled_deinit(&text);
}

static void write_pins(struct out *out, const struct pins *pins)
{
	struct pack pack;
	pack_begin(&pack);
	json_begin_array(&pack.json, "pins");
	pins_put(&pack.json, pins, 0);
	json_end(&pack.json);
	pins_put_totals(&pack.json, "totals", pins);
	pack_finish(&pack, "pins", out);
}

static void write_warnings(struct out *out, const struct diagnostics *diagnostics)
{
	struct pack pack;
	pack_begin(&pack);
	json_put_bool(&pack.json, "partial", diagnostics->partial);
	json_begin_array(&pack.json, "warnings");
	vec_each (warning, &diagnostics->warnings)
		json_put_string(&pack.json, NULL, *warning);
	json_end(&pack.json);
	pack_finish(&pack, "warnings", out);
}

// The script comes before the bulk, so that the first view shows while that is still loading.
size_t report_write(struct out *out, const struct report *report)
{
	struct contents contents = {0};
	struct report_blames blames = {0};
	contents_choose(&contents, report);

	const char *markup = (const char *)report_markup;
	const char *body = memmem(markup, report_markup_size, "<body>", strlen("<body>"));
	out_write(out, markup, (size_t)(body - markup));
	out_raw(out, "<style>\n");
	out_write(out, report_style, report_style_size);
	out_raw(out, "</style>\n");
	out_write(out, body, report_markup_size - (size_t)(body - markup));
	write_index(out, report, &contents);
	report_write_profile(out, &contents, report->samples, &blames);
	write_threads(out, report->stacks);
	write_pins(out, report->pins);
	out_raw(out, "<script type=\"module\" async>\n");
	out_write(out, report_script, report_script_size);
	out_raw(out, "</script>\n");
	report_write_code(out, &contents, &blames, report->syntax);
	write_warnings(out, program_info(report->program)->diagnostics);

	size_t count = contents.methods.len;
	report_blames_deinit(&blames);
	contents_deinit(&contents);
	return count;
}
