// lint's findings as text, JSON and SARIF.
#include "lint/lint.h"
#include "base/text.h"
#include "output/results.h"
#include "output/sarif.h"

enum { SUMMARY_COLUMN = 24 };

static const char *severity_name(const struct lint_finding *finding)
{
	return finding->is_error ? "error" : "warning";
}

// "object 3 and 999 more", "process 4711", or a file's path.
static void format_place(const struct lint_finding *finding, bool with_source, struct strbuf *out)
{
	const struct site *site = &finding->site;
	bool is_numbered = site->object && !site->is_file;
	if (!is_numbered || with_source)
		strbuf_printf(out, "%s%s", site->source, is_numbered ? ", " : "");
	if (is_numbered)
		strbuf_printf(out, "object %u", site->object);
	if (finding->count > 1 && site->object)
		strbuf_printf(out, " and %zu more", finding->count - 1);
	else if (finding->count > 1 && !finding->function_count)
		strbuf_printf(out, " (%zu times)", finding->count);
}

static void print_finding(struct out *out, const struct lint_finding *finding, bool with_source)
{
	struct strbuf text = {0};
	format_place(finding, with_source, &text);
	out_printf(out, STYLE_NAME, "%s: ", text.data);
	out_printf(out, finding->is_error ? STYLE_ERROR : STYLE_WARNING,
		   "%s: ", severity_name(finding));
	strbuf_truncate(&text, 0);
	finding_format_headline(finding, &text);
	out_text(out, STYLE_HEADING, text.data);
	out_line(out, STYLE_DIM, " [%s]", lint_rule_name(finding->rule));
	strbuf_deinit(&text);
}

static void print_details(struct out *out, const struct lint_finding *finding)
{
	bool is_one_of_many = finding->function_count > 1;
	out_line(out, STYLE_PLAIN, "  %s%s%s", is_one_of_many ? finding->functions[0] : "",
		 is_one_of_many ? ": " : "", finding->cause);
	out_line(out, STYLE_PLAIN, "  %s", finding->mend);
	if (finding->llvm_mend)
		out_line(out, STYLE_PLAIN, "  With LLVM: %s", finding->llvm_mend);
}

static void print_summary(struct out *out, const struct lint *lint)
{
	size_t errors = findings_count_errors(&lint->findings);
	size_t warnings = lint->findings.len - errors;
	if (lint->object_count || !lint->record_count)
		out_printf(out, STYLE_PLAIN, "%zu object%s with %zu function%s%s",
			   lint->object_count, text_plural(lint->object_count),
			   lint->function_count, text_plural(lint->function_count),
			   lint->record_count ? ", and " : "");
	if (lint->record_count)
		out_printf(out, STYLE_PLAIN, "%zu record%s for perf", lint->record_count,
			   text_plural(lint->record_count));
	if (lint->findings.len)
		out_line(out, errors ? STYLE_ERROR : STYLE_WARNING, ": %zu error%s, %zu warning%s",
			 errors, text_plural(errors), warnings, text_plural(warnings));
	else
		out_line(out, STYLE_GOOD, ": no findings");
}

void lint_print(struct out *out, const struct lint *lint)
{
	vec_each (finding, &lint->findings) {
		print_finding(out, finding, lint->program_count > 1);
		print_details(out, finding);
	}
	print_summary(out, lint);
}

static void put_set(struct json *json, const char *key, unsigned set, const char *(*name)(unsigned))
{
	json_begin_array(json, key);
	for (unsigned bit = 1; name(bit); bit <<= 1)
		if (set & bit)
			json_put_string(json, NULL, name(bit));
	json_end(json);
}

static char *format_message(const struct lint_finding *finding)
{
	struct strbuf text = {0};
	finding_format_headline(finding, &text);
	strbuf_printf(&text, ". %s", finding->cause);
	return strbuf_take(&text);
}

static void put_finding(struct json *json, const struct lint_finding *finding)
{
	char *message = format_message(finding);
	struct strbuf hint = {0};
	finding_format_hint(finding, &hint);
	json_begin_object(json, NULL);
	json_put_int_if(json, "object", finding->site.object, finding->site.object);
	json_put_string(json, "rule", lint_rule_name(finding->rule));
	json_put_string(json, "severity", severity_name(finding));
	put_set(json, "affects", finding->affects, tool_name);
	put_set(json, "loses", finding->loses, loss_name);
	json_put_string(json, "message", message);
	json_put_string(json, "hint", hint.data);
	json_put_int(json, "count", (int64_t)finding->count);
	json_put_int(json, "function_count", (int64_t)finding->function_count);
	json_put_strings(json, "functions", finding->functions, finding->name_count);
	json_put_string(json, "source", finding->site.source);
	json_put_strings(json, "files", finding->files.items, finding->files.len);
	json_put_int_if(json, "pid", finding->site.pid, finding->site.pid);
	json_end(json);
	free(message);
	strbuf_deinit(&hint);
}

void lint_put_keys(struct json *json, const struct lint *lint)
{
	// perf makes an object of each record.
	json_put_int(json, "objects",
		     (int64_t)(lint->object_count ? lint->object_count : lint->record_count));
	json_put_int(json, "functions", (int64_t)lint->function_count);
	json_put_int(json, "records", (int64_t)lint->record_count);
	json_begin_array(json, "findings");
	vec_each (finding, &lint->findings)
		put_finding(json, finding);
	json_end(json);
}

static void put_result(struct sarif *log, const struct lint_finding *finding)
{
	const struct site *site = &finding->site;
	char *message = format_message(finding);
	char *identity = xasprintf("%u %u %s", finding->affects, finding->loses, finding->mend);
	struct strbuf hint = {0};
	struct strbuf place = {0};
	finding_format_hint(finding, &hint);
	format_place(finding, true, &place);
	sarif_put_result(log, &(struct sarif_result){
				      .rule = lint_rule_name(finding->rule),
				      .level = finding->is_error ? SARIF_ERROR : SARIF_WARNING,
				      .message = message,
				      .hint = hint.data,
				      // A process's own files have another name in each run.
				      .file = site->is_file && !site->pid ? site->source : NULL,
				      .command = site->command,
				      .logical_name = finding->name_count ? finding->functions[0]
									  : place.data,
				      .identity = identity,
			      });
	free(message);
	free(identity);
	strbuf_deinit(&hint);
	strbuf_deinit(&place);
}

void lint_write_sarif(struct out *out, const struct lint *lint, bool is_complete)
{
	static const char help[] =
		"Each result says what gdb, lldb or perf loses of the JIT's code, "
		"why, and how to mend it.";
	struct sarif log = {.json.out = out};
	sarif_begin(&log);
	for (enum lint_rule rule = 0; rule < LINT_RULE_COUNT; rule++)
		sarif_put_rule(&log,
			       &(struct sarif_rule){lint_rule_name(rule), lint_rule_summary(rule),
						    help, SARIF_WARNING});
	sarif_begin_results(&log);
	vec_each (finding, &lint->findings)
		put_result(&log, finding);
	sarif_end(&log, is_complete);
}

void lint_list_rules(struct out *out, struct json *json)
{
	if (json)
		json_begin_array(json, "rules");
	for (enum lint_rule rule = 0; rule < LINT_RULE_COUNT; rule++) {
		if (json) {
			json_begin_object(json, NULL);
			json_put_string(json, "rule", lint_rule_name(rule));
			json_put_string(json, "summary", lint_rule_summary(rule));
			json_end(json);
		} else {
			out_text(out, STYLE_NAME, lint_rule_name(rule));
			out_pad_to(out, SUMMARY_COLUMN);
			out_line(out, STYLE_PLAIN, "%s", lint_rule_summary(rule));
		}
	}
}
