#include "output/verdicts.h"

#include <ctype.h>

#include "base/text.h"
#include "output/sarif.h"

// A longer operand does not push the notes of the other rows away.
enum { ALIGNED_OPERAND_MAX = 48, EXCERPT_OPCODE_COLUMN = 13 };

enum style verdict_style(enum verdict verdict)
{
	return verdict == VERDICT_OK	    ? STYLE_GOOD
	       : verdict >= VERDICT_INVALID ? STYLE_ERROR
					    : STYLE_WARNING;
}

// Prints each sentence of the hint on a line of its own.
static void print_hint(struct out *out, const char *hint)
{
	bool quoted = false;
	for (const char *at = hint; *at; at++) {
		quoted ^= *at == '`';
		if (at[1] &&
		    !(at[0] == '.' && at[1] == ' ' && isupper((unsigned char)at[2]) && !quoted))
			continue;
		out_line(out, STYLE_PLAIN, "  %.*s", (int)(at + 1 - hint), hint);
		hint = at + 2;
	}
}

static void print_details(struct out *out, const struct finding *finding)
{
	size_t opcode_width = 0, operand_width = 0;
	for (const struct excerpt_row *row = finding->rows;
	     row < finding->rows + finding->row_count; row++) {
		opcode_width = MAX(opcode_width, out_width(row->opcode));
		if (out_width(row->operand) <= ALIGNED_OPERAND_MAX)
			operand_width = MAX(operand_width, out_width(row->operand));
	}
	size_t operand_column = EXCERPT_OPCODE_COLUMN + opcode_width + 2;
	for (const struct excerpt_row *row = finding->rows;
	     row < finding->rows + finding->row_count; row++) {
		out_printf(out, row->offset == finding->offset ? STYLE_LABEL : STYLE_DIM,
			   "    IL_%04x  ", row->offset);
		out_text(out, STYLE_MNEMONIC, row->opcode);
		if (*row->operand) {
			out_pad_to(out, operand_column);
			out_text(out, STYLE_PLAIN, row->operand);
		}
		if (*row->note) {
			out_pad_to(out, MAX(operand_column + operand_width, out->column) + 3);
			out_text(out, STYLE_COMMENT, row->note);
		}
		out_newline(out);
	}
	print_hint(out, finding->hint);
}

static void print_finding(struct out *out, const struct batch_part *part,
			  const struct batch_finding *found)
{
	const struct finding *finding = &found->finding;
	const struct rule_info *rule = &verify_rules[finding->rule];
	out_printf(out, STYLE_PLAIN, "%s: ", part->title);
	if (!part->is_file && found->module)
		out_printf(out, STYLE_PLAIN, "%s: ", found->module);
	out_text(out, STYLE_NAME, found->method);
	out_printf(out, STYLE_PLAIN, " IL_%04x: ", finding->offset);
	out_text(out, verdict_style(rule->verdict), verdict_name(rule->verdict));
	out_printf(out, STYLE_PLAIN, ": %s ", finding->message);
	out_line(out, STYLE_DIM, "[%s]", rule->name);
	if (found->file)
		out_line(out, STYLE_SOURCE, "    at %s:%u", found->file, found->line);
	print_details(out, finding);
}

static bool hides_routine(const struct verdicts *verdicts)
{
	return !verdicts->batch->options.all_routine &&
	       verdicts->outcome.bodies[VERDICT_UNVERIFIABLE] > ROUTINE_BODIES_MAX;
}

static uint64_t *count_of(struct bytemap *counts, const struct finding *finding)
{
	return &bytemap_insert(counts, finding->message, strlen(finding->message), NULL)
			->value.number;
}

// One missing reference may leave thousands of bodies unchecked: it is shown once.
static void print_part(struct out *out, const struct verdicts *verdicts,
		       const struct batch_part *part)
{
	struct bytemap unchecked = {0};
	vec_each (found, &part->findings)
		if (!found->suppressed_by &&
		    verify_rules[found->finding.rule].verdict == VERDICT_UNCHECKED)
			++*count_of(&unchecked, &found->finding);
	vec_each (found, &part->findings) {
		const struct rule_info *rule = &verify_rules[found->finding.rule];
		bool is_routine = rule->verdict == VERDICT_UNVERIFIABLE && !(rule->flags & NOTABLE);
		uint64_t once = 1;
		uint64_t *count = rule->verdict == VERDICT_UNCHECKED
					  ? count_of(&unchecked, &found->finding)
					  : &once;
		if (found->suppressed_by || *count == 0 ||
		    (is_routine && hides_routine(verdicts)) || out->failure)
			continue;
		print_finding(out, part, found);
		if (*count > 1)
			out_line(out, STYLE_DIM, "  The same holds for %zu more method%s.",
				 (size_t)*count - 1, text_plural(*count - 1));
		*count = 0;
		out_newline(out);
	}
	bytemap_deinit(&unchecked);
}

void verdicts_print(struct out *out, const struct verdicts *verdicts)
{
	static const enum verdict order[] = {VERDICT_OK, VERDICT_UNVERIFIABLE, VERDICT_INVALID,
					     VERDICT_UNCHECKED};
	const struct outcome *sum = &verdicts->outcome;
	vec_each (part, &verdicts->batch->parts)
		print_part(out, verdicts, *part);
	out_printf(out, STYLE_HEADING, "%zu method%s", sum->methods, text_plural(sum->methods));
	for (size_t i = 0; i < ARRAY_LEN(order); i++) {
		size_t count = sum->bodies[order[i]];
		out_text(out, STYLE_PLAIN, i ? ", " : ": ");
		out_printf(out, count ? verdict_style(order[i]) : STYLE_PLAIN, "%zu %s", count,
			   verdict_name(order[i]));
	}
	size_t hazards = sum->findings[VERDICT_HAZARD];
	if (verdicts->batch->options.yields.len)
		out_printf(out, hazards ? STYLE_ERROR : STYLE_PLAIN,
			   "; %zu hazard%s at %zu yield point%s", hazards, text_plural(hazards),
			   sum->yield_calls, text_plural(sum->yield_calls));
	if (sum->suppressed)
		out_printf(out, STYLE_PLAIN, "; %zu finding%s suppressed", sum->suppressed,
			   text_plural(sum->suppressed));
	out_newline(out);
	if (hides_routine(verdicts))
		out_line(out, STYLE_DIM,
			 "Unverifiable IL is correct, and compilers emit it; --all shows every "
			 "such finding.");
}

static void put_finding(struct json *json, const struct batch_part *part,
			const struct batch_finding *found)
{
	const struct finding *finding = &found->finding;
	json_begin_object(json, NULL);
	json_put_string(json, "module", found->module);
	json_put_string(json, "method", found->method);
	json_put_int_if(json, "token", found->token, found->token);
	json_put_int(json, "il_offset", finding->offset);
	json_put_string(json, "file", found->file);
	json_put_int_if(json, "line", found->file, found->line);
	json_put_string(json, "verdict", verdict_name(verify_rules[finding->rule].verdict));
	json_put_string(json, "rule", verify_rules[finding->rule].name);
	json_put_string(json, "message", finding->message);
	json_put_string(json, "hint", finding->hint);
	json_put_int_if(json, "origin_il_offset", finding->origin_offset != NO_OFFSET,
			finding->origin_offset);
	json_put_string(json, "expected", finding->expected);
	json_put_string(json, "found", finding->found);
	json_put_string(json, "suppressed_by", found->suppressed_by);
	json_put_string(json, "path", part->is_file ? part->title : NULL);
	json_put_int_if(json, "pid", part->pid, part->pid);
	json_begin_array(json, "instructions");
	for (const struct excerpt_row *row = finding->rows;
	     row < finding->rows + finding->row_count; row++) {
		json_begin_object(json, NULL);
		json_put_int(json, "offset", row->offset);
		json_put_string(json, "opcode", row->opcode);
		json_put_string(json, "operand", *row->operand ? row->operand : NULL);
		json_put_string(json, "note", *row->note ? row->note : NULL);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}

void verdicts_put_keys(struct json *json, const struct verdicts *verdicts)
{
	const struct outcome *sum = &verdicts->outcome;
	json_begin_object(json, "summary");
	json_put_int(json, "methods", (int64_t)sum->methods);
	for (enum verdict verdict = 0; verdict < VERDICT_HAZARD; verdict++)
		json_put_int(json, verdict_name(verdict), (int64_t)sum->bodies[verdict]);
	json_end(json);
	json_begin_array(json, "findings");
	vec_each (part, &verdicts->batch->parts)
		vec_each (found, &(*part)->findings)
			put_finding(json, *part, found);
	json_end(json);
}

static enum sarif_level level_of(const struct rule_info *rule, bool strict)
{
	if (rule->verdict != VERDICT_UNVERIFIABLE)
		return rule->verdict == VERDICT_UNCHECKED ? SARIF_WARNING : SARIF_ERROR;
	return strict ? SARIF_ERROR : rule->flags & NOTABLE ? SARIF_WARNING : SARIF_NOTE;
}

static void put_result(struct sarif *log, const struct batch_part *part,
		       const struct batch_finding *found, enum sarif_level level)
{
	const struct rule_info *rule = &verify_rules[found->finding.rule];
	char *message = xasprintf("%s IL_%04x: %s: %s", found->method, found->finding.offset,
				  verdict_name(rule->verdict), found->finding.message);
	char *identity = xasprintf("%s\n%s", found->module ? found->module : "", found->method);
	sarif_put_result(log,
			 &(struct sarif_result){
				 .rule = rule->name,
				 .level = level,
				 .message = message,
				 .hint = found->finding.hint,
				 .file = found->file || !part->is_file ? found->file : part->title,
				 .command = part->command,
				 .line = found->line,
				 .logical_name = found->method,
				 .identity = identity,
			 });
	free(message);
	free(identity);
}

// Suppressed findings are left out: GitHub would ignore the mark, and raise an alert for each.
static void put_results(struct sarif *log, const struct verdicts *verdicts, enum sarif_level level)
{
	vec_each (part, &verdicts->batch->parts)
		vec_each (found, &(*part)->findings)
			if (!found->suppressed_by &&
			    level_of(&verify_rules[found->finding.rule], verdicts->strict) == level)
				put_result(log, *part, found, level);
}

void verdicts_write_sarif(struct out *out, const struct verdicts *verdicts, bool complete)
{
	struct sarif log = {.json.out = out};
	sarif_begin(&log);
	for (const struct rule_info *rule = verify_rules; rule < verify_rules + RULE_COUNT; rule++)
		sarif_put_rule(&log, &(struct sarif_rule){rule->name, rule->summary, rule->hint,
							  level_of(rule, verdicts->strict)});
	sarif_begin_results(&log);
	put_results(&log, verdicts, SARIF_ERROR);
	put_results(&log, verdicts, SARIF_WARNING);
	put_results(&log, verdicts, SARIF_NOTE);
	if (log.result_count > SARIF_RESULTS_MAX)
		diagnostics_warn(
			verdicts->batch->options.diagnostics,
			"the log has only the %d gravest of %zu findings, as GitHub takes no "
			"more; --json lists all",
			SARIF_RESULTS_MAX, log.result_count);
	sarif_end(&log, complete);
}
