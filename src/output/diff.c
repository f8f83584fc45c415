// What changed between two tiers or two runs, in text and in JSON.
#include "listing/changes.h"
#include "output/results.h"

#include <inttypes.h>

enum { NAME_COLUMN = 27 };

static const char *change_name(const struct method_change *method)
{
	return !method->versions[BEFORE]  ? "added"
	       : !method->versions[AFTER] ? "removed"
					  : "changed";
}

static const char *tier_of(const struct changes *changes, const struct method_change *method,
			   enum side side)
{
	if (!method->versions[side])
		return NULL;
	return tier_name(
		program_method_version(changes->programs[side], method->versions[side]).tier);
}

static void print_name_and_tiers(struct out *out, const struct changes *changes,
				 const struct method_change *method)
{
	const char *before = tier_of(changes, method, BEFORE);
	const char *after = tier_of(changes, method, AFTER);
	out_text(out, STYLE_NAME, method->name);
	if (!method->versions[BEFORE] || !method->versions[AFTER])
		out_printf(out, STYLE_PLAIN, "   %s", change_name(method));
	else if (before && after && before != after)
		out_printf(out, STYLE_PLAIN, "   %s -> %s", before, after);
}

void changes_print_summary(struct out *out, const struct changes *changes)
{
	size_t added = 0;
	size_t removed = 0;
	int64_t total = 0;
	if (changes->methods.len)
		out_line(out, STYLE_HEADING, "%7s %8s %8s  NAME", "CHANGE", "BEFORE", "AFTER");
	vec_each (method, &changes->methods) {
		int64_t change = method_change_in_size(method);
		out_printf(out, change > 0 ? STYLE_WARNING : STYLE_GOOD, "%+7" PRId64, change);
		for (enum side side = BEFORE; side < SIDES; side++) {
			if (method->versions[side])
				out_printf(out, STYLE_PLAIN, " %8u",
					   method->versions[side]->code.size);
			else
				out_printf(out, STYLE_DIM, " %8s", "-");
		}
		out_pad_to(out, NAME_COLUMN);
		print_name_and_tiers(out, changes, method);
		out_newline(out);
		added += !method->versions[BEFORE];
		removed += !method->versions[AFTER];
		total += change;
	}
	out_line(out, STYLE_DIM,
		 "%zu changed, %zu added, %zu removed, %zu the same; %+" PRId64 " bytes",
		 changes->methods.len - added - removed, added, removed, changes->unchanged, total);
}

static void print_line(struct out *out, const struct diff_line *line, const char *comment_sign)
{
	static const struct {
		const char *sign;
		enum style style;
	} looks[] = {
		[LINE_SAME] = {" ", STYLE_PLAIN},
		[LINE_REMOVED] = {"-", STYLE_ERROR},
		[LINE_ADDED] = {"+", STYLE_GOOD},
	};
	if (line->region)
		out_line(out, looks[line->change].style, "%s %s%s", looks[line->change].sign,
			 comment_sign, line->region);
	if (line->label)
		out_line(out, STYLE_LABEL, "%s %s:", looks[line->change].sign, line->label);
	out_printf(out, looks[line->change].style, "%s     %s", looks[line->change].sign,
		   line->text);
	if (line->comment)
		out_printf(out, looks[line->change].style, "   %s%s", comment_sign, line->comment);
	out_newline(out);
}

void changes_print_method(struct out *out, const struct changes *changes,
			  const struct method_change *method, size_t context)
{
	const struct diff_line *lines = changes->diff.lines.items;
	size_t count = changes->diff.lines.len;
	const char *comment_sign = changes->listings[AFTER].syntax->comment_sign;
	out_newline(out);
	print_name_and_tiers(out, changes, method);
	out_line(out, STYLE_PLAIN, "   %u -> %u bytes", method->versions[BEFORE]->code.size,
		 method->versions[AFTER]->code.size);
	for (size_t i = 0; i < count;) {
		size_t run_end = i;
		while (run_end < count && lines[run_end].change == LINE_SAME)
			run_end++;
		size_t head = i ? context : 0;
		size_t tail = run_end < count ? context : 0;
		if (run_end - i > head + tail + 1) {
			for (size_t end = i + head; i < end; i++)
				print_line(out, &lines[i], comment_sign);
			out_line(out, STYLE_DIM, "      ... %zu the same", run_end - tail - i);
			i = run_end - tail;
		}
		for (; i <= run_end && i < count; i++)
			print_line(out, &lines[i], comment_sign);
	}
}

void changes_put_method(struct json *json, const struct changes *changes,
			const struct method_change *method, bool with_lines)
{
	static const char *const size_keys[SIDES] = {"size_before", "size_after"};
	static const char *const tier_keys[SIDES] = {"tier_before", "tier_after"};
	static const char *const line_changes[] = {
		[LINE_SAME] = "same", [LINE_REMOVED] = "removed", [LINE_ADDED] = "added"};
	json_begin_object(json, NULL);
	json_put_string(json, "name", method->name);
	json_put_string(json, "change", change_name(method));
	for (enum side side = BEFORE; side < SIDES; side++) {
		const struct program_method *version = method->versions[side];
		json_put_int_if(json, size_keys[side], version, version ? version->code.size : 0);
		json_put_string(json, tier_keys[side], tier_of(changes, method, side));
	}
	json_begin_array(json, "lines");
	for (size_t i = 0; with_lines && i < changes->diff.lines.len; i++) {
		const struct diff_line *line = &changes->diff.lines.items[i];
		json_begin_object(json, NULL);
		json_put_string(json, "change", line_changes[line->change]);
		json_put_string(json, "label", line->label);
		json_put_string(json, "text", line->text);
		json_put_string(json, "region", line->region);
		json_put_string(json, "comment", line->comment);
		json_end(json);
	}
	json_end(json);
	json_end(json);
}
