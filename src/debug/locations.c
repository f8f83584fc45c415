#include "debug/locations.h"

#include <ctype.h>

#include "base/text.h"
#include "debug/linespec.h"
#include "program/categories.h"
#include "program/process/live.h"
#include "runtime/debug.h"
#include "select/name_parts.h"
#include "select/pattern.h"

enum { LETTERS_PER_MISTAKE = 4 };

struct location {
	char *text;
	char *file;			     // of a FILE:LINE, without its folder
	struct pattern *pattern;	     // otherwise
	char *spellings[LINESPEC_SPELLINGS]; // under which gdb may look for it
	bool names_type;
	bool ignores_case; // it has no capital
	bool has_matched;
	char *passed_over; // a method of the framework that it would match with its type
	char *nearest;	   // of the other names
	size_t nearest_distance;
};

const char *location_line(const char *text)
{
	const char *colon = strrchr(text, ':');
	return colon && colon > text && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")]
		       ? colon + 1
		       : NULL;
}

static struct location location_of(const char *text)
{
	struct location location = {.text = xstrdup(text), .nearest_distance = SIZE_MAX};
	const char *line = location_line(text),
		   *file = source_file_name(&(struct source_file){.path = text});
	if (line && file < line) {
		location.file = xstrndup(file, (size_t)(line - 1 - file));
		return location;
	}
	struct strbuf head = {0};
	name_normalise(text, name_head_length(text), &head);
	location.pattern = pattern_create(text);
	linespec_spellings(text, location.spellings);
	location.names_type = name_last_part(strbuf_text(&head)) > strbuf_text(&head) + 1;
	location.ignores_case = true;
	for (const char *c = text; *c; c++)
		location.ignores_case &= !isupper((unsigned char)*c);
	strbuf_deinit(&head);
	return location;
}

static void location_deinit(struct location *location)
{
	free(location->text);
	free(location->file);
	for (size_t i = 0; i < LINESPEC_SPELLINGS; i++)
		free(location->spellings[i]);
	free(location->passed_over);
	free(location->nearest);
	if (location->pattern)
		pattern_destroy(location->pattern);
}

static struct location *find(const struct locations *locations, const char *text)
{
	vec_each (location, locations)
		if (location->text && strcmp(location->text, text) == 0)
			return location;
	return NULL;
}

bool locations_replace(struct locations *locations, const char *const *texts, size_t count)
{
	struct locations next = {0};
	bool any_is_new = false;
	for (size_t i = 0; i < count; i++) {
		if (find(&next, texts[i]))
			continue;
		struct location *old = find(locations, texts[i]);
		vec_push(&next, old ? *old : location_of(texts[i]));
		if (old)
			*old = (struct location){0};
		any_is_new |= !old;
	}
	locations_deinit(locations);
	*locations = next;
	return any_is_new;
}

void locations_deinit(struct locations *locations)
{
	vec_each (location, locations)
		location_deinit(location);
	vec_deinit(locations);
	method_info_deinit(&locations->info);
}

bool method_is_own(struct program *program, struct program_method *method)
{
	struct code_label label = {program_method_name(program, method),
				   program_method_module(program, method), method->code.kind,
				   method};
	return method->code.dynamic || program_is_own_code(program, label);
}

static void note_miss(struct location *location, const char *name)
{
	size_t distance = pattern_distance(location->pattern, name);
	if (distance < location->nearest_distance &&
	    distance <= strlen(location->text) / LETTERS_PER_MISTAKE) {
		free(location->nearest);
		location->nearest = xstrdup(name);
		location->nearest_distance = distance;
	}
}

static bool takes_name(struct location *location, const char *name, bool name_is_own)
{
	enum match match = pattern_match_alone(location->pattern, name);
	bool matches = match == MATCH_DIRECT || (match == MATCH_ANY_CASE && location->ignores_case);
	if (matches && (name_is_own || location->names_type))
		return location->has_matched = true;
	if (matches && !location->passed_over)
		location->passed_over = xstrdup(name);
	else if (!location->has_matched && name_is_own)
		note_miss(location, name);
	return false;
}

static void add_aliases(const struct location *location, uint32_t offset, struct aliases *out)
{
	vec_push(out, (struct jg_alias){location->text, offset});
	for (size_t i = 0; i < LINESPEC_SPELLINGS; i++)
		if (location->spellings[i])
			vec_push(out, (struct jg_alias){location->spellings[i], offset});
}

static void take_inlined_calls(struct location *location, struct program *program,
			       const struct method_info *info, struct aliases *out)
{
	for (uint32_t number = 1; number <= info->inlinees.len; number++) {
		const char *name = info->inlinees.items[number - 1].name;
		struct code_label label = {.name = name, .kind = KIND_JIT};
		if (!name || !takes_name(location, name, program_is_own_code(program, label)))
			continue;
		vec_each (position, &info->positions) {
			uint32_t inner = position->inlinee;
			while (inner > number)
				inner = info->inlinees.items[inner - 1].caller;
			if (inner == number) {
				add_aliases(location, position->offset, out);
				break;
			}
		}
	}
}

static bool has_file(const struct code_positions *positions, const char *name)
{
	vec_each (position, positions)
		if (position->file && strcmp(source_file_name(position->file), name) == 0)
			return true;
	return false;
}

static uint32_t stop_offset(const struct program_method *method)
{
	struct runtime *rt = live_runtime_of(method);
	const struct runtime_debug_ops *ops = rt ? runtime_debug_of(rt->ops) : NULL;
	return ops && ops->stop_offset ? ops->stop_offset(rt, &method->code) : 0;
}

bool locations_want(struct locations *locations, struct program *program,
		    struct program_method *method, struct aliases *out)
{
	if (!locations->len)
		return false;
	// The framework has very many precompiled methods, and no source.
	bool is_plain =
		method->code.kind == KIND_PRECOMPILED &&
		program_method_summary(program, method, INFO_FRAMEWORK)->framework == ANSWER_YES;
	bool is_in_file = false;
	size_t before = out->len;
	program_method_info(
		program, method,
		(struct method_query){.parts = is_plain ? 0 : INFO_LINES | INFO_INLINEES},
		&locations->info);
	vec_each (location, locations) {
		if (location->file) {
			bool is_here = has_file(&locations->info.positions, location->file);
			location->has_matched |= is_here;
			is_in_file |= is_here;
			continue;
		}
		if (is_plain && !location->names_type && location->passed_over)
			continue;
		const char *name = program_method_name(program, method);
		if (name && takes_name(location, name, method_is_own(program, method)))
			add_aliases(location, stop_offset(method), out);
		take_inlined_calls(location, program, &locations->info, out);
	}
	return is_in_file || out->len > before;
}

void method_add_short_names(struct program *program, struct program_method *method,
			    struct arena *storage, struct aliases *out)
{
	const char *name = program_method_name(program, method);
	if (!name || !method_is_own(program, method))
		return;
	size_t end = name_head_length(name), start = end;
	for (int parts = 0; parts < 2; parts++) {
		size_t part_end = start;
		while (start && name_is_word_char(name[start - 1]))
			start--;
		if (start == part_end || !start || name[start - 1] != '.')
			return;
		vec_push(out, (struct jg_alias){arena_memdup(storage, name + start, end - start),
						stop_offset(method)});
		start--;
	}
}

bool location_has_matched(const struct locations *locations, const char *text)
{
	const struct location *location = find(locations, text);
	return location && location->has_matched;
}

char *location_suggestion(const struct locations *locations, const char *text)
{
	const struct location *location = find(locations, text);
	if (!location || location->has_matched)
		return NULL;
	if (location->passed_over)
		return xasprintf(
			"To stop in a method of the framework, such as %s, give its type too.",
			location->passed_over);
	return location->nearest ? xasprintf("Did you mean %s?", location->nearest) : NULL;
}
