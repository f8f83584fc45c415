#include "select/no_match.h"

#include <inttypes.h>

enum { NAMES_SHOWN_MAX = 5 };
enum rank { RANK_NOTHING, RANK_NEAR_NAMES, RANK_REASON };

struct miss no_match_for_address(const struct address_info *info)
{
	struct error *err;
	if (info->kind == KIND_UNMAPPED)
		err = error_new(ERR_NO_MATCH, "nothing is mapped there");
	else if (info->hop_count && info->name)
		err = error_new(ERR_NO_MATCH, "it is a %s for %s, which has no compiled code",
				info->hops[0].what, info->name);
	else if (info->hop_count)
		err = error_new(ERR_NO_MATCH, "it is a %s that leads to no compiled code",
				info->hops[0].what);
	else
		err = error_new(ERR_NO_MATCH, "it is %s%s%s%s%s",
				info->kind == KIND_DATA	     ? "data"
				: info->kind == KIND_UNKNOWN ? "code that no JIT has described"
							     : "native code",
				info->name ? ", " : "", info->name ? info->name : "",
				info->module ? ", in " : "", info->module ? info->module : "");
	error_wrap(err, "no method is at 0x%" PRIx64, info->address);
	if (info->kind == KIND_UNMAPPED)
		return (struct miss){
			error_hint(err, "An address holds only for the run that printed it."),
			RANK_NOTHING};
	return (struct miss){error_hint(err, "`jitglass addr` tells more about it."), RANK_REASON};
}

static char *and_more(size_t count)
{
	return count > 1 ? xasprintf(" (and %zu more)", count - 1) : xstrdup("");
}

struct miss no_match_but_precompiled(struct program *program, const char *word,
				     const struct method_list *precompiled)
{
	struct error *err =
		error_new(ERR_NO_MATCH, "nothing that %s compiled at run time matches '%s'",
			  program_info(program)->title, word);
	const char *first = program_method_name(program, precompiled->items[0]);
	char *others = and_more(precompiled->len);
	error_hint(err, "%s%s is precompiled: --all lists such methods.", first ? first : "?",
		   others);
	free(others);
	return (struct miss){err, RANK_REASON};
}

struct declared_search {
	struct pattern *pattern;
	char *name, *reason; // of the best match so far
	enum match best;
	size_t count; // of matches as good
};

static bool is_wanted(void *arg, const char *method)
{
	return pattern_may_match_method(((struct declared_search *)arg)->pattern, method);
}

static void note_declared(void *arg, const struct method_name *name, const char *reason)
{
	struct declared_search *search = arg;
	struct strbuf formatted = {0};
	method_name_format(name, &formatted);
	enum match match = pattern_match(search->pattern, strbuf_text(&formatted));
	if (match > search->best) {
		free(search->name);
		free(search->reason);
		*search = (struct declared_search){search->pattern, strbuf_take(&formatted),
						   reason ? xstrdup(reason) : NULL, match, 0};
	}
	search->count += match == search->best;
	strbuf_deinit(&formatted);
}

static bool hint_at_declaration(struct program *program, struct pattern *pattern, struct error *err)
{
	struct declared_search search = {.pattern = pattern};
	program_each_declared(program, is_wanted, note_declared, &search);
	if (!search.name)
		return false;
	char *others = and_more(search.count);
	error_hint(err, "%s%s is declared, but has no code: %s.", search.name, others,
		   search.reason ? search.reason : "it was never called, or only inlined");
	free(others);
	free(search.name);
	free(search.reason);
	return true;
}

struct near_name {
	const char *name;
	size_t distance;
	bool precompiled;
};

// The program's own code comes before the framework's.
static int by_nearness(const void *left, const void *right)
{
	const struct near_name *a = left;
	const struct near_name *b = right;
	if (a->distance + a->precompiled != b->distance + b->precompiled)
		return COMPARE(a->distance + a->precompiled, b->distance + b->precompiled);
	if (a->precompiled != b->precompiled)
		return COMPARE(a->precompiled, b->precompiled);
	int order = COMPARE(strlen(a->name), strlen(b->name));
	return order ? order : strcmp(a->name, b->name);
}

static bool hint_at_near_names(struct program *program, struct pattern *pattern,
			       const struct method_list *candidates, struct error *err)
{
	VEC(struct near_name) near = {0};
	vec_each (method, candidates) {
		const char *name = program_method_name(program, *method);
		size_t distance = name ? pattern_distance(pattern, name) : SIZE_MAX;
		if (distance != SIZE_MAX)
			vec_push(&near,
				 (struct near_name){name, distance,
						    (*method)->code.kind == KIND_PRECOMPILED});
	}
	vec_sort(&near, by_nearness);
	struct strbuf names = {0};
	size_t shown = 0;
	for (size_t i = 0; i < near.len && shown < NAMES_SHOWN_MAX; i++)
		if (!i || strcmp(near.items[i].name, near.items[i - 1].name) != 0)
			strbuf_printf(&names, "%s%s", shown++ ? "; " : "", near.items[i].name);
	if (shown)
		error_hint(err, "Nearest: %s%s", names.data,
			   strstr(names.data, "__Canon") || strstr(names.data, "T_REF")
				   ? ". All classes share one body, in whose name __Canon or T_REF "
				     "stands for them."
				   : "");
	strbuf_deinit(&names);
	vec_deinit(&near);
	return shown > 0;
}

struct miss no_match_for_name(struct program *program, const char *word, struct pattern *pattern,
			      const struct method_list *candidates)
{
	struct error *err = error_new(ERR_NO_MATCH, "no compiled method of %s matches '%s'",
				      program_info(program)->title, word);
	program_warn_of_missing_precompiled(program);
	if (hint_at_declaration(program, pattern, err))
		return (struct miss){err, RANK_REASON};
	if (hint_at_near_names(program, pattern, candidates, err))
		return (struct miss){err, RANK_NEAR_NAMES};
	return (struct miss){error_hint(err, "`jitglass methods` lists what has been compiled."),
			     RANK_NOTHING};
}
